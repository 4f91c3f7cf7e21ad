//! Tokens, and what the installation's secret key signs.

use anyhow::ensure;
use contracts::{Caller, DeviceId, LogId, Timestamp, TokenHash, WorkspaceId};
use ring::rand::{SecureRandom, SystemRandom};
use ring::{digest, hmac};
use uuid::Uuid;

pub const MIN_SECRET_CHARS: usize = 32;

/// 192 random bits in hex, behind `prefix`.
pub fn generate(prefix: &str) -> String {
    let mut bytes = [0; 24];
    SystemRandom::new().fill(&mut bytes).expect("the system has a random source");
    format!("{prefix}{}", hex::encode(bytes))
}

/// Tokens are random and long, so a fast hash is enough.
pub fn hash(token: impl AsRef<[u8]>) -> TokenHash {
    digest::digest(&digest::SHA256, token.as_ref())
        .as_ref()
        .try_into()
        .expect("SHA-256 has 32 bytes")
}

/// One key for each purpose, all derived from the secret key.
pub struct Keys {
    pub(crate) identity: hmac::Key,
    receipts: hmac::Key,
}

/// A log id is a UUIDv7 whose last five bytes vouch for its workspace (3) and its device (2).
/// That tells a queued request from someone else's before anything about it is stored.
const SEAL_START: usize = 11;
const DEVICE_SEAL_START: usize = 14;

impl Keys {
    pub fn derive(secret: &str) -> anyhow::Result<Self> {
        ensure!(
            secret.len() >= MIN_SECRET_CHARS,
            "HEATBALANCE_SECRET_KEY needs at least {MIN_SECRET_CHARS} characters"
        );
        let root = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        let key = |purpose: &str| {
            hmac::Key::new(hmac::HMAC_SHA256, hmac::sign(&root, purpose.as_bytes()).as_ref())
        };
        Ok(Self { identity: key("identity"), receipts: key("receipts") })
    }

    pub fn seal_log_id(&self, fresh: Uuid, workspace: WorkspaceId, device: DeviceId) -> LogId {
        let mut bytes = fresh.into_bytes();
        let (by_workspace, by_device) = (self.seal(fresh, workspace.0), self.seal(fresh, device.0));
        bytes[SEAL_START..DEVICE_SEAL_START].copy_from_slice(&by_workspace.as_ref()[..3]);
        bytes[DEVICE_SEAL_START..].copy_from_slice(&by_device.as_ref()[..2]);
        LogId(Uuid::from_bytes(bytes))
    }

    /// When the request was accepted, to the millisecond, if `caller` may know.
    pub fn open_log_id(&self, log_id: LogId, caller: Caller) -> Option<Timestamp> {
        let sealed = match caller {
            Caller::Device { workspace, device } => {
                self.seal_log_id(log_id.0, workspace, device) == log_id
            }
            Caller::Member(member) => {
                self.seal(log_id.0, member.workspace.0).as_ref()[..3]
                    == log_id.0.as_bytes()[SEAL_START..DEVICE_SEAL_START]
            }
            Caller::Service => false,
        };
        sealed.then(|| log_id.issued_at())
    }

    fn seal(&self, log_id: Uuid, holder: Uuid) -> hmac::Tag {
        let mut context = hmac::Context::with_key(&self.receipts);
        context.update(&log_id.as_bytes()[..SEAL_START]);
        context.update(holder.as_bytes());
        context.sign()
    }
}
