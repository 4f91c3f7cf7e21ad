//! Checks the OpenAPI document, the API page and the manual's links.

use std::path::Path;

use harness::text;

use crate::{REPOSITORY, assert_contains, assert_lacks, workspace};

#[tokio::test]
async fn the_committed_openapi_document_is_the_one_served() {
    let served = workspace().await.with_token("").read("/openapi.json").await;
    let path = format!("{REPOSITORY}/docs/openapi.json");
    let pretty = format!("{served:#}\n");
    if std::env::var_os("REGENERATE").is_some() {
        std::fs::write(&path, &pretty).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == pretty, "run `make generated`");
    for reference in pretty.split("\"$ref\": \"#").skip(1).filter_map(|rest| rest.split('"').next())
    {
        assert!(served.pointer(reference).is_some(), "{reference} is not defined");
    }
}

#[tokio::test]
async fn the_api_page_needs_nothing_from_outside() {
    let api = workspace().await.with_token("");
    let page = api.read("/docs").await;
    let assets: Vec<_> = ["src=\"", "href=\""]
        .iter()
        .flat_map(|attribute| text(&page).split(attribute).skip(1))
        .collect();
    assert!(assets.len() >= 3, "{page}");
    for asset in assets.iter().filter_map(|rest| rest.split('"').next()) {
        api.read(&format!("/docs/{}", asset.trim_start_matches("./"))).await;
    }
    let start = api.read("/docs/swagger-initializer.js").await;
    assert_contains(text(&start), "\"validatorUrl\": \"none\"");
    assert_lacks(text(&start), "http");
}

#[test]
fn links_in_the_manual_lead_somewhere() {
    let docs =
        std::fs::read_dir(format!("{REPOSITORY}/docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in docs
        .chain([Path::new(REPOSITORY).join("README.md")])
        .filter(|path| path.extension().is_some_and(|kind| kind == "md"))
    {
        let content = std::fs::read_to_string(&page).unwrap();
        for target in content.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            assert!(
                target.is_empty() || page.with_file_name(target).exists(),
                "{page:?} links to {target}"
            );
        }
    }
}

#[test]
fn the_source_paths_in_the_developers_pages_exist() {
    for page in ["architecture", "development"] {
        let content = std::fs::read_to_string(format!("{REPOSITORY}/docs/{page}.md")).unwrap();
        let paths = Vec::from_iter(
            content.split('`').filter(|code| code.contains("/src/") && !code.contains(' ')),
        );
        assert!(!paths.is_empty(), "{page}");
        for path in paths {
            assert!(Path::new(REPOSITORY).join(path).exists(), "{page} names {path}");
        }
    }
}
