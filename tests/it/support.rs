//! Set-up, sample data and assertions that tests of several folders share.

use std::path::Path;
use std::process::Command;

use contracts::Timestamp;
use harness::{Api, Person, Servers, Unit, dryer_values, until};
use serde_json::{Value, json};

pub const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
/// 2025-06-01T00:00:00Z
pub const JUNE: i64 = 1_748_736_000;
pub const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;

pub async fn shared_servers() -> Servers {
    Servers::shared().await.0
}

/// The administrator of the shared instance.
pub async fn instance_admin() -> Api {
    Servers::shared().await.1
}

/// The admin of a new workspace on the shared instance.
pub async fn workspace() -> Api {
    instance_admin().await.new_workspace().await
}

/// A unit in a new workspace.
pub async fn new_unit(dataset: &Value, group: Value) -> Unit {
    workspace().await.unit(dataset, group).await
}

/// A signed-in user in a workspace of the shared instance.
pub async fn new_member(workspace: &Api, role: &str, name: &str) -> Person {
    instance_admin().await.person(workspace, role, name).await
}

/// Waits until the unit's runs have these values at `pointer`.
pub async fn wait_for_runs(unit: &Unit, pointer: &str, expected: &Value) {
    let has_values = async || column(&unit.runs().await, pointer) == *expected;
    until(&format!("{pointer} of the runs is as expected"), has_values).await;
}

pub fn read_json(path: impl AsRef<Path>) -> Value {
    let path = path.as_ref();
    let bytes = std::fs::read(path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    serde_json::from_slice(&bytes).expect("JSON")
}

/// The time that many seconds from now.
pub fn from_now(seconds: i64) -> Timestamp {
    platform::Clock::default().now().plus_seconds(seconds)
}

/// The time that many seconds into June 2025.
pub fn time(second: i64) -> String {
    Timestamp::EPOCH.plus_seconds(JUNE + second).to_string()
}

/// The query string of a range of [`time`]s.
pub fn between(from: i64, to: i64) -> String {
    format!("from={}&to={}", time(from), time(to))
}

/// A dryer's reading at a [`time`].
pub fn reading(second: i64, fuel_flow: f64) -> Value {
    json!({"timestamp": time(second), "values": dryer_values(fuel_flow)})
}

/// A program of the tests' Python environment.
pub fn in_venv(program: &str) -> Command {
    Command::new(format!("{REPOSITORY}/.venv/bin/{program}"))
}

/// The paths of a new self-signed certificate for localhost, and of its key.
pub fn create_certificate(folder: &Path, name: &str) -> (String, String) {
    let [certificate, key] =
        ["crt", "key"].map(|kind| format!("{}/{name}.{kind}", folder.display()));
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
    let files = ["-out", &certificate, "-keyout", &key];
    output_of(Command::new("openssl").args(request.split(' ')).args(files));
    (certificate, key)
}

/// Runs a command, and returns its exit code, output and errors. It blocks, so the command cannot use a test's relay.
pub fn outcome(command: &mut Command) -> (i32, String, String) {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}; the Makefile installs it"));
    let text = |bytes| String::from_utf8(bytes).expect("UTF-8");
    (output.status.code().expect("an exit code"), text(output.stdout), text(output.stderr))
}

pub fn output_of(command: &mut Command) -> String {
    let (code, output, errors) = outcome(command);
    assert_eq!(code, 0, "{errors}");
    output
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packer, bytes).and_then(|()| packer.finish()).expect("room")
}

/// Sets each field of `changes` in `object`.
pub fn merge(object: &mut Value, changes: &Value) {
    for (name, value) in changes.as_object().expect("fields") {
        object[name] = value.clone();
    }
}

/// The value at `pointer` in each item.
pub fn column(items: &[Value], pointer: &str) -> Value {
    items.iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

#[track_caller]
pub fn assert_near(found: &Value, expected: f64, within: f64) {
    assert!((number(found) - expected).abs() <= within, "{found} is not {expected} ± {within}");
}

#[track_caller]
pub fn assert_contains(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in {text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, words: &str) {
    assert!(!text.contains(words), "{words:?} is in {text}");
}

/// Asserts equality, except for the rounding of sums that were taken in another order.
#[track_caller]
pub fn assert_alike(found: &Value, expected: &Value) {
    match (found, expected) {
        (Value::Number(_), Value::Number(_)) => {
            assert_near(found, number(expected), 1e-9 * number(expected).abs().max(1.0))
        }
        (Value::Array(found), Value::Array(expected)) if found.len() == expected.len() => {
            found.iter().zip(expected).for_each(|(found, expected)| assert_alike(found, expected));
        }
        (Value::Object(found), Value::Object(expected)) if found.len() == expected.len() => {
            expected.iter().for_each(|(key, expected)| assert_alike(&found[key], expected));
        }
        _ => assert_eq!(found, expected),
    }
}

/// Asserts that `found` has all of `expected`. A later release may add fields.
#[track_caller]
pub fn assert_includes(found: &Value, expected: &Value, at: &str) {
    match (found, expected) {
        (Value::Object(_), Value::Object(fields)) => {
            for (name, expected) in fields {
                assert_includes(&found[name], expected, &format!("{at}/{name}"));
            }
        }
        (Value::Array(found), Value::Array(expected)) if found.len() == expected.len() => {
            for (found, expected) in found.iter().zip(expected) {
                assert_includes(found, expected, at);
            }
        }
        _ => assert_eq!(found, expected, "{at}"),
    }
}
