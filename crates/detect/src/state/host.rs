//! What one client has done, towards all its servers.

use serde::{Deserialize, Serialize};

use super::distinct::Distinct;
use super::window::Windows;
use crate::contact::Contact;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FanOut {
    pub servers: Distinct<256>,
    pub services: Distinct<256>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Host {
    pub windows: Windows<FanOut>,
}

impl Host {
    pub fn new(first: &Contact<'_>) -> Self {
        Self { windows: Windows::new(first) }
    }

    pub fn add(&mut self, contact: &Contact<'_>) {
        let fan_out = self.windows.add(contact);
        fan_out.servers.insert(contact.triple.server.fingerprint());
        fan_out.services.insert(contact.triple.service.fingerprint());
    }
}
