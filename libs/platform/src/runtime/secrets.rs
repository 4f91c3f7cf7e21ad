//! Tokens, and what the installation's secret key signs and encrypts.

use anyhow::{Context, ensure};
use contracts::{Caller, DeviceId, LogId, OneTimeMessageId, Timestamp, TokenHash, WorkspaceId};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::rand::{SecureRandom, SystemRandom};
use ring::{digest, hmac};
use uuid::Uuid;

pub const MIN_SECRET_CHARS: usize = 32;

/// A new token: `prefix`, then 192 random bits in hex.
pub fn generate(prefix: &str) -> String {
    format!("{prefix}{}", hex::encode(random::<24>()))
}

pub fn random<const BYTES: usize>() -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    SystemRandom::new().fill(&mut bytes).expect("the system has a random source");
    bytes
}

/// An id that is always the same for this `base` and `name`, and unlike any other.
pub fn derived_id(base: Uuid, name: &str) -> Uuid {
    let digest = hash([base.as_bytes(), name.as_bytes()].concat());
    Uuid::new_v8(digest[..16].try_into().expect("16 bytes"))
}

/// The SHA-256 of a token or other bytes. Tokens are random and long, so a fast hash is enough.
pub fn hash(token: impl AsRef<[u8]>) -> TokenHash {
    let digest = digest::digest(&digest::SHA256, token.as_ref());
    digest.as_ref().try_into().expect("SHA-256 has 32 bytes")
}

/// The SHA-256 of `content`, in lower-case hex.
pub fn sha256(content: impl AsRef<[u8]>) -> String {
    hex::encode(hash(content))
}

/// One key for each purpose, all derived from the secret key.
pub struct Keys {
    pub(crate) identity: hmac::Key,
    receipts: hmac::Key,
    one_time_messages: hmac::Key,
    at_rest: LessSafeKey,
}

/// A log id is a UUIDv7 whose last five bytes are a signature of its workspace (3) and its device
/// (2). So a request's owner can be checked while it is queued and nothing about it is stored.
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
        let at_rest = UnboundKey::new(&CHACHA20_POLY1305, hmac::sign(&root, b"at rest").as_ref());
        Ok(Self {
            identity: key("identity"),
            receipts: key("receipts"),
            one_time_messages: key("letters"),
            at_rest: LessSafeKey::new(at_rest.ok().context("a key of the wrong length")?),
        })
    }

    /// The secret of a link or a code. It is worked out when needed, so no table or queue holds it.
    pub fn one_time_secret(&self, message: OneTimeMessageId) -> hmac::Tag {
        hmac::sign(&self.one_time_messages, message.0.as_bytes())
    }

    /// Encrypts `text` as a nonce and the cipher text. It decrypts only for the same `owner`.
    pub fn encrypt(&self, owner: Uuid, mut text: Vec<u8>) -> anyhow::Result<Vec<u8>> {
        let nonce = random::<NONCE_LEN>();
        let unique = Nonce::assume_unique_for_key(nonce);
        let sealed = self.at_rest.seal_in_place_append_tag(unique, Aad::from(owner), &mut text);
        sealed.ok().context("cannot encrypt")?;
        Ok([&nonce[..], &text].concat())
    }

    pub fn decrypt(&self, owner: Uuid, stored: &[u8]) -> anyhow::Result<Vec<u8>> {
        let opened = stored.split_first_chunk().and_then(|(nonce, text)| {
            let nonce = Nonce::assume_unique_for_key(*nonce);
            let mut text = text.to_vec();
            Some(self.at_rest.open_in_place(nonce, Aad::from(owner), &mut text).ok()?.to_vec())
        });
        opened.context("it was saved under another HEATBALANCE_SECRET_KEY")
    }

    pub fn seal_log_id(&self, fresh: Uuid, workspace: WorkspaceId, device: DeviceId) -> LogId {
        let mut bytes = fresh.into_bytes();
        let by_workspace = self.seal(fresh, workspace.0);
        let by_device = self.seal(fresh, device.0);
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
            _ => false,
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
