//! Tests of the archive and of `heatbalance archive verify`.

use std::path::Path;

use harness::{Adapter, binary, text};
use serde_json::json;

use super::exactly_once::start;
use super::order;
use crate::outcome;

/// Runs `heatbalance archive verify`, and returns its exit code and output.
pub fn verify(archive: &Path, further: &[&str]) -> (i32, String) {
    let (code, output, errors) =
        outcome(binary().args(["archive", "verify", "--dir"]).arg(archive).args(further));
    (code, output + &errors)
}

#[tokio::test]
async fn on_a_full_disk_nothing_is_sent_until_there_is_room_and_verify_then_tells_a_cut() {
    let (cluster, front, _sender) = start().await;
    let adapter = Adapter::start("").await;
    let unit = front.api.dryer().await;
    let archive = cluster.archive.path();
    let manifest = archive.join("manifest.jsonl");
    // Every write to it fails as on a full disk.
    std::os::unix::fs::symlink("/dev/full", &manifest).unwrap();
    let id =
        order(&unit, json!({"destinationId": unit.api.destination(&adapter.api.url).await})).await;
    let waiting = unit.api.report(&id, "cause", "cannot archive it, so it is not sent: cannot write the manifest: No space left on device").await;
    assert_eq!((text(&waiting["status"]), adapter.exchanges().len()), ("pending", 0));
    unit.api.get(&format!("reports/{id}/content")).await.expect(409);

    std::fs::remove_file(&manifest).unwrap();
    let report = unit.api.report(&id, "status", "delivered").await;
    assert_eq!(report["sha256"], waiting["sha256"]);
    assert_eq!(report["transmissionId"], waiting["transmissionId"]);
    let kept =
        archive.join(format!("documents/{}/statement-{id}.json", unit.api.workspace_id().await));
    assert_eq!(std::fs::read(&kept).unwrap(), unit.api.content(&id).await);
    let head = unit.api.read("admin/archive").await;
    assert_eq!(
        verify(archive, &["--head", text(&head["hash"])]),
        (
            0,
            format!("The archive is whole. Documents: 1. Head: {}\n", text(&report["archiveHash"]))
        )
    );

    std::fs::write(&manifest, "").unwrap();
    let (code, said) = verify(archive, &[]);
    assert!(code == 1 && said.contains("cut short"), "{said}");
    unit.api.report(&order(&unit, json!({})).await, "cause", "does not end as `head` says").await;
    assert_eq!(verify(&archive.join("elsewhere"), &[]).0, 1);
}
