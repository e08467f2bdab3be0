//! The arguments that say what the user knows about the network. Their help comes from the comments here.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use flowsift_detect::Policy;

use crate::reading::read_text;

#[derive(Args)]
pub struct KnowledgeArguments {
    /// Networks that are yours, besides the private ranges, such as 192.0.2.0/24
    #[arg(long, value_name = "NETWORK,..", value_delimiter = ',')]
    pub local: Vec<String>,

    /// Hide incidents by address, network, port or domain, such as "from 10.0.0.5 port 22"; may be repeated
    #[arg(long, value_name = "RULE")]
    pub allow: Vec<String>,

    /// Read rules as for --allow from FILE, one a line
    #[arg(long, value_name = "FILE")]
    pub allow_list: Vec<PathBuf>,
}

impl KnowledgeArguments {
    pub fn policy(&self) -> Result<Policy> {
        let mut policy = Policy::default();
        for network in &self.local {
            policy.local.add(network).context("--local")?;
        }
        for rule in &self.allow {
            policy.allowed.add(rule).context("--allow")?;
        }
        for path in &self.allow_list {
            let rules = read_text(path).with_context(|| path.display().to_string())?;
            policy
                .allowed
                .add(&rules)
                .map_err(|error| anyhow!("{}, line {}: {error}", path.display(), error.line))?;
        }
        Ok(policy)
    }
}
