//! TLS towards the switches.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};

/// Files in PEM.
#[derive(Clone, Debug)]
pub struct Tls {
    pub certificate: PathBuf,
    pub key: PathBuf,
    /// With it, only switches with a certificate that it signed are let in.
    pub authority: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct TlsError {
    path: PathBuf,
    cause: String,
}

fn at<E: ToString>(path: &Path, what: &'static str) -> impl Fn(E) -> TlsError {
    move |cause| TlsError { path: path.into(), cause: format!("{what} ({})", cause.to_string()) }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    // The first call fails for a file without any.
    let all = CertificateDer::from_pem_file(path)
        .and_then(|_| CertificateDer::pem_file_iter(path)?.collect());
    all.map_err(at(path, "has no certificate in PEM"))
}

impl Tls {
    pub(crate) fn acceptor(&self) -> Result<TlsAcceptor, TlsError> {
        #[expect(
            deprecated,
            reason = "it lacks post-quantum ciphers, but builds far sooner than aws-lc"
        )]
        let provider = Arc::new(ring::default_provider());
        let verifier = match &self.authority {
            None => WebPkiClientVerifier::no_client_auth(),
            Some(path) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates(path)?);
                let verifier =
                    WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
                        .build();
                verifier.map_err(at(path, "is no authority's certificate"))?
            }
        };
        let key = PrivateKeyDer::from_pem_file(&self.key);
        let key = key.map_err(at(&self.key, "has no unencrypted private key in PEM"))?;
        let chain = certificates(&self.certificate)?;
        let settings = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|it| it.with_client_cert_verifier(verifier).with_single_cert(chain, key))
            .map_err(at(&self.certificate, "cannot be used with the key"))?;
        Ok(Arc::new(settings).into())
    }
}
