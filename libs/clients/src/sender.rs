//! Calls to the sender service.

use contracts::internal_paths::{self as paths, fill};
use contracts::{Attachment, Caller, ReportId};

use crate::SenderClient;

impl SenderClient {
    /// A report's document, or `None` if the report was withdrawn or superseded.
    pub async fn attachment(&self, id: ReportId) -> anyhow::Result<Option<Attachment>> {
        self.0.find(Caller::Service, &fill(paths::ATTACHMENT, id)).await
    }
}
