//! A table as an HTTP answer that is written only as fast as the client reads it.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};

use crate::{Format, Rows, Table};

/// How many parts are being made while the caller reads what the next one needs.
const PARTS_AT_ONCE: usize = 3;
const FAILED: &str = "the table has failed before";
/// A client that reads nothing for this long is dropped.
const SEND_TIMEOUT: Duration = Duration::from_secs(300);

/// A buffer that the table writes to and the download empties.
#[derive(Clone, Default)]
struct SharedBuffer(Arc<Mutex<Vec<u8>>>);

impl Write for SharedBuffer {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub struct Download {
    /// `None` only while another thread writes to it.
    table: Option<Table<SharedBuffer>>,
    unsent: SharedBuffer,
    parts: VecDeque<JoinHandle<anyhow::Result<Rows>>>,
    /// The body's chunks. `None` marks the end of a complete table.
    chunks: mpsc::Sender<Option<Vec<u8>>>,
}

impl Download {
    /// Adds the rows that `fill` makes. It runs on another thread, beside those of the last calls.
    pub async fn add_part(
        &mut self,
        fill: impl FnOnce(&mut Rows) -> anyhow::Result<()> + Send + 'static,
    ) -> anyhow::Result<()> {
        let mut rows = self.table.as_ref().context(FAILED)?.new_rows();
        self.parts.push_back(spawn_blocking(move || fill(&mut rows).map(|()| rows)));
        self.send_parts(PARTS_AT_ONCE).await
    }

    /// Sends the oldest parts, until `left` remain.
    async fn send_parts(&mut self, left: usize) -> anyhow::Result<()> {
        while self.parts.len() > left
            && let Some(part) = self.parts.pop_front()
        {
            let (mut rows, mut table) = (part.await??, self.table.take().context(FAILED)?);
            let lines = table.take_lines(&mut rows);
            if lines.is_none() {
                // A workbook's rows are deflated here, which takes too long for a thread that serves requests.
                table = spawn_blocking(move || table.append(rows).map(|()| table)).await??;
            }
            self.table = Some(table);
            let unsent = std::mem::take(&mut *self.unsent.0.lock());
            for chunk in [unsent].into_iter().chain(lines).filter(|chunk| !chunk.is_empty()) {
                self.chunks.send_timeout(Some(chunk), SEND_TIMEOUT).await?;
            }
        }
        Ok(())
    }

    async fn finish(mut self) -> anyhow::Result<()> {
        self.send_parts(0).await?;
        self.table.context(FAILED)?.finish()?;
        let rest = std::mem::take(&mut *self.unsent.0.lock());
        self.chunks.send_timeout(Some(rest), SEND_TIMEOUT).await?;
        Ok(self.chunks.send_timeout(None, SEND_TIMEOUT).await?)
    }
}

/// Streams the rows that `fill` adds. If it fails the answer breaks off, so that a part never passes
/// for the whole.
pub fn download<Filling>(
    name: &'static str,
    format: Format,
    zone: Option<notation::Zone>,
    columns: &[String],
    fill: impl FnOnce(Download) -> Filling,
) -> anyhow::Result<Response>
where
    Filling: Future<Output = anyhow::Result<Download>> + Send + 'static,
{
    let unsent = SharedBuffer::default();
    let (chunks, receiver) = mpsc::channel(2);
    let client = chunks.clone();
    let filling = fill(Download {
        table: Some(Table::new(format, zone, columns, unsent.clone())?),
        unsent,
        parts: VecDeque::new(),
        chunks,
    });
    tokio::spawn(async move {
        if let Err(error) = async { filling.await?.finish().await }.await
            && !client.is_closed()
        {
            tracing::warn!(name, error = format!("{error:#}"), "an export failed before its end");
        }
    });
    let body = futures_util::stream::try_unfold(receiver, async |mut receiver| {
        let chunk = receiver.recv().await.ok_or("the export broke off")?;
        Ok::<_, &str>(chunk.map(|chunk| (chunk, receiver)))
    });
    let extension = match format {
        Format::Csv => "csv",
        Format::Xlsx => "xlsx",
    };
    let headers = [
        (header::CONTENT_TYPE, format.content_type().to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.{extension}\"")),
    ];
    Ok((headers, Body::from_stream(body)).into_response())
}
