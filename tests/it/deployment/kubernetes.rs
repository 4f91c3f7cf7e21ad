//! Tests of the kustomize base, without a cluster.

use std::process::Command;

use harness::{ALL_ROLES, Outcome, text};
use serde_json::{Value, json};

use crate::{REPOSITORY, in_venv, number, output_of};

const YAML_TO_JSON: &str =
    "import json, sys, yaml; print(json.dumps(list(yaml.safe_load_all(open(sys.argv[1])))))";

#[tokio::test]
#[ignore = "make deployment"]
async fn the_base_fits_the_schema_and_its_parts_fit_each_other() {
    let folder = tempfile::tempdir().unwrap();
    let built = folder.path().join("built.yaml");
    let yaml = output_of(Command::new("kustomize").args(["build", "k8s"]).current_dir(REPOSITORY));
    std::fs::write(&built, yaml).unwrap();
    let objects: Vec<Value> =
        serde_json::from_str(&output_of(in_venv("python").args(["-c", YAML_TO_JSON]).arg(&built)))
            .unwrap();
    let verdicts = Outcome::of(in_venv("kubernetes-validate").arg("--strict").arg(&built))
        .await
        .expect_success();
    assert_eq!(verdicts.matches("passed").count(), objects.len(), "{verdicts}");

    let settings = objects.iter().find(|object| object["kind"] == "ConfigMap").unwrap();
    for role in ALL_ROLES {
        let name = format!("heatbalance-{role}");
        let spec = |kind| {
            let mut of_kind = objects.iter().filter(|object| object["kind"] == kind);
            &of_kind.find(|object| object["metadata"]["name"] == name).expect(kind)["spec"]
        };
        let pod = &spec("Deployment")["template"];
        let labels =
            json!({"app.kubernetes.io/name": "heatbalance", "app.kubernetes.io/component": role});
        let spread = &pod["spec"]["topologySpreadConstraints"][0]["labelSelector"];
        for selected in [
            &pod["metadata"]["labels"],
            &spec("Service")["selector"],
            &spec("PodDisruptionBudget")["selector"]["matchLabels"],
            &spread["matchLabels"],
        ] {
            assert_eq!(*selected, labels);
        }
        assert_eq!(spec("HorizontalPodAutoscaler")["scaleTargetRef"]["name"], name);

        let container = &pod["spec"]["containers"][0];
        assert_eq!(
            text(&container["envFrom"][0]["configMapRef"]["name"]),
            text(&settings["metadata"]["name"])
        );
        assert!(
            number(&pod["spec"]["terminationGracePeriodSeconds"])
                > 20.0 + number(&container["lifecycle"]["preStop"]["sleep"]["seconds"])
        );
        let has = |word| container.to_string().contains(word);
        assert_eq!(has("heatbalance-servers"), *role != "gateway");
        assert_eq!(has("ADMIN_TOKEN"), *role == "accounts");
        assert_eq!(has("/archive"), *role == "sender");
        let url = &settings["data"][format!("HEATBALANCE_{}_URL", role.to_uppercase())];
        assert!(
            *role == "gateway"
                || *url == format!("http://{name}:{}", spec("Service")["ports"][0]["port"]),
            "{url}"
        );
    }
    assert!(objects.iter().all(|object| object["kind"] != "Secret"));
}
