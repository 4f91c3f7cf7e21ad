//! InfluxDB with its default settings, on loopback and on an empty folder.

use std::process::Command;
use std::time::Instant;

use harness::{Api, Process, free_port, wait_for_port};

use crate::sensors::DEVICES;
use crate::wrk::{Load, Times, Workload};

/// Readings written a second.
pub async fn write_rate(workload: Workload) -> f64 {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let port = free_port();
    let root = folder.path().display();
    let file = folder.path().join("influxdb.conf");
    // Its request log is off, as we keep none.
    let configuration = format!(
        "reporting-enabled = false\nbind-address = \"127.0.0.1:{}\"\n[meta]\ndir = \"{root}/meta\"\n\
         [data]\ndir = \"{root}/data\"\nwal-dir = \"{root}/wal\"\n\
         [http]\nbind-address = \"127.0.0.1:{port}\"\nlog-enabled = false\n",
        free_port()
    );
    std::fs::write(&file, configuration).expect("a configuration file");
    let _server = Process::spawn(Command::new("influxd").arg("-config").arg(&file));
    wait_for_port(port).await;
    let api = Api::new(port, "");
    api.post_bytes("/query?q=CREATE+DATABASE+plant", "").await.expect(200);

    let mut load = Load {
        url: format!("{}/write?db=plant&precision=ms", api.url),
        format: "line",
        tokens: vec!["-".to_owned(); DEVICES],
        devices_in_group: 1,
        times: Times::PAST,
    };
    let began = Instant::now();
    let written = load.run(workload).await;
    let rate = written as f64 / began.elapsed().as_secs_f64();

    let counted = api.read("/query?db=plant&q=SELECT+count(fuelFlow)+FROM+dryer").await;
    let stored = counted["results"][0]["series"][0]["values"][0][1].as_u64();
    assert!(stored >= Some(written), "InfluxDB has {stored:?} of {written} points");
    rate
}
