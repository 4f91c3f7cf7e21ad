//! The certificate of the TLS ports. It is read again when its files change, so a renewal needs no restart.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use parking_lot::Mutex;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use crate::installation::settings::Settings;

const READ_PAUSE: Duration = Duration::from_secs(2);

/// The name of a setting, and the path that it gives.
type NamedPath = (&'static str, String);

#[derive(Debug)]
pub struct Certificate {
    files: [NamedPath; 2],
    /// The last that could be read, and when the files were last tried.
    current: Mutex<(Arc<CertifiedKey>, Instant)>,
}

fn read(
    [(chain_setting, chain), (key_setting, key)]: &[NamedPath; 2],
) -> anyhow::Result<Arc<CertifiedKey>> {
    let chain =
        CertificateDer::pem_file_iter(chain).and_then(Iterator::collect).context(*chain_setting)?;
    let key = PrivateKeyDer::from_pem_file(key).context(*key_setting)?;
    let provider = CryptoProvider::get_default().context("TLS is not set up")?;
    Ok(Arc::new(CertifiedKey::from_der(chain, key, provider).context(*chain_setting)?))
}

impl Certificate {
    pub fn new(Settings { tls_certificate, tls_key, .. }: &Settings) -> anyhow::Result<Self> {
        let files = [
            (tls_certificate.name, tls_certificate.required()?.clone()),
            (tls_key.name, tls_key.required()?.clone()),
        ];
        Ok(Self { current: Mutex::new((read(&files)?, Instant::now())), files })
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let (current, tried_at) = &mut *self.current.lock();
        if tried_at.elapsed() >= READ_PAUSE {
            *tried_at = Instant::now();
            // During a renewal one file is newer than the other.
            match read(&self.files) {
                Ok(new) => *current = new,
                Err(error) => tracing::warn!(
                    error = format!("{error:#}"),
                    "the certificate cannot be read; the last one stays in use"
                ),
            }
        }
        Some(current.clone())
    }
}
