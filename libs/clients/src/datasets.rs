//! Calls to the datasets service.

use contracts::internal_paths::{self as paths, fill};
use contracts::{Caller, Changes, DatasetId, Member};
use domain::{ChangedDataset, Dataset};
use platform::http::Page;

use crate::DatasetsClient;

impl DatasetsClient {
    pub async fn dataset(&self, member: Member, id: DatasetId) -> anyhow::Result<Option<Dataset>> {
        self.0.find(Caller::Member(member), &format!("/api/v1/datasets/{id}")).await
    }

    pub async fn changes(&self, after: i64) -> anyhow::Result<Changes<Vec<ChangedDataset>>> {
        self.0.get(Caller::Service, &fill(paths::DATASET_CHANGES, after)).await
    }

    /// One version of a dataset. The outer `None` is an unknown dataset, the inner an unknown version.
    pub async fn version(
        &self,
        member: Member,
        id: DatasetId,
        version: i32,
    ) -> anyhow::Result<Option<Option<Dataset>>> {
        let path = format!("/api/v1/datasets/{id}/versions?limit=1&cursor={}", version.max(1) - 1);
        let page: Option<Page<Dataset>> = self.0.find(Caller::Member(member), &path).await?;
        Ok(page.map(|page| page.items.into_iter().find(|dataset| dataset.version == version)))
    }
}
