//! The work for reports does not grow with all reports ever made.

use harness::{ALL_ROLES, Cluster, Signal};
use serde_json::json;

use super::order;
use crate::reading;

#[tokio::test]
async fn an_old_report_is_compared_again_only_after_its_history_has_changed() {
    let (mut cluster, mut node) = Cluster::whole().await;
    let unit = node.api.dryer().await;
    unit.save(&reading(0, 80.0)).await;
    let id = order(&unit, json!({})).await;
    unit.api.report(&id, "status", "ready").await;
    let age = "UPDATE runs.groups SET history_changed_at = 'epoch';
               UPDATE sender.reports SET issued_at = now() - interval '1 day'";
    cluster.servers.sql(age).await;
    let resting =
        "SELECT count(*) FROM sender.reports WHERE recheck_at IS NULL AND standing = 'current'";
    cluster.servers.wait_for_count("no comparison is planned", resting, 1).await;

    unit.save(&reading(600, 80.0)).await;
    // A start checks for changed histories at once.
    node.process.stop(Signal::TERM).await;
    let _node = cluster.serve_again(ALL_ROLES).await;
    unit.api.report(&id, "standing", "changed").await;
}

#[tokio::test]
async fn a_filtered_list_and_an_order_do_not_read_all_reports() {
    const REPORTS: i64 = 20_000;
    let (cluster, mut node) = Cluster::whole().await;
    let unit = node.api.dryer().await;
    let workspace = unit.api.workspace_id().await;
    let fill = format!(
        "INSERT INTO sender.reports (id, workspace_id, kind, lane, format, title, group_id, status, created_at)
         SELECT gen_random_uuid(), '{workspace}', 'statement', 'statement', 'pdf', 'Old', gen_random_uuid(), 'delivered', now()
         FROM generate_series(1, {REPORTS}); ANALYZE sender.reports"
    );
    cluster.servers.sql(&fill).await;
    let of_group = format!("groupId={}", unit.group);
    for filter in ["status=failed", "standing=changed", "kind=declaration", &of_group].repeat(8) {
        assert_eq!(unit.api.read(&format!("reports?{filter}")).await["items"], json!([]));
    }
    order(&unit, json!({})).await;

    // A connection's counts are published when it ends.
    node.process.stop(Signal::TERM).await;
    let open = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'heatbalance'";
    cluster.servers.wait_for_count("its connections have ended", open, 0).await;
    let read = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relid = 'sender.reports'::regclass";
    let read = cluster.servers.count(read).await;
    assert!((1..REPORTS).contains(&read), "{read} rows were read");
}
