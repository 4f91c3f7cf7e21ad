//! Reads a CSV or XLSX file of any size by the rules of a request.
//!
//! What only the whole file can tell, such as its date order, is decided before the first reading is
//! handed on. So a file that is refused has sent nothing.

use std::fs::File;
use std::io::{BufReader, Read};
use std::os::unix::fs::FileExt;

use errors::{Problem, Reply};

use crate::binding::GroupContext;
use crate::collect::{Collector, Readings, Spill, Verdict};
use crate::options::{AcceptedTimes, Hints};
use crate::table::layout::{Layout, Purpose};
use crate::table::xlsx::{self, is_workbook};
use crate::text::source::unreadable;
use crate::text::{TextSource, source};
use crate::time::Conventions;

pub struct ReadingsFile<'a> {
    text: TextSource<'static>,
    layout: Layout,
    conventions: Conventions,
    group: &'a GroupContext,
    times: AcceptedTimes,
    /// How many rows [`Self::read`] will go through.
    pub rows: u64,
    /// Every column or tag that is not the time.
    pub keys: Vec<contracts::KeyName>,
}

impl<'a> ReadingsFile<'a> {
    /// Reads the whole file once, to learn its layout and to find its errors.
    pub fn survey(
        file: File,
        group: &'a GroupContext,
        hints: &Hints,
        times: AcceptedTimes,
    ) -> Reply<Self> {
        let mut start = [0; 38];
        file.read_at(&mut start, 0).map_err(unreadable)?;
        source::check_not_binary(&start)?;
        let (file, encoding) = if is_workbook(&start) {
            let sheet = hints.sheet.as_deref();
            let csv =
                xlsx::to_csv(BufReader::new(file), group, sheet, usize::MAX, tempfile::tempfile)?;
            (csv, encoding_rs::UTF_8)
        } else {
            (file, source::encoding(hints.charset.as_deref())?)
        };
        let text = TextSource::new(encoding, move || {
            let mut file = file.try_clone()?;
            std::io::Seek::rewind(&mut file)?;
            Ok(Box::new(file) as Box<dyn Read>)
        });
        let purpose = Purpose { is_preview: false, needs_times: true };
        let layout = Layout::find(&text, group, hints, purpose)?.ok_or_else(|| {
            Problem::unparsable("this is not CSV or XLSX with a header and a column of times")
        })?;

        let mut collector = Collector::new(group, times);
        collector.spill = Spill::Discard;
        layout.read(&text, &mut collector)?;
        let rows = collector.rows_read();
        let keys = collector.keys.names();
        let conventions = collector.local_times.survey().conventions(hints.date_order)?;
        Ok(Self { text, layout, conventions, group, times, rows, keys })
    }

    /// The names of the columns that hold the time.
    pub fn time_columns(&self) -> Vec<String> {
        let header = &self.layout.header;
        let name = |column: &usize| match header.names[*column].as_str() {
            "" => format!("column {}", column + 1),
            name => name.to_owned(),
        };
        header.time_columns.iter().map(name).collect()
    }

    /// Passes the readings to `take` in the file's order, a few thousand at a time. Each chunk is
    /// sorted by time, and comes with the number of rows read so far.
    pub fn read(&self, mut take: impl FnMut(Readings, u64) -> Reply<()>) -> Reply<Verdict> {
        let mut collector = Collector::new(self.group, self.times);
        collector.spill = Spill::To(self.conventions, &mut take);
        self.layout.read(&self.text, &mut collector)?;
        collector.spill_all()?;
        Ok(collector.close().0)
    }
}
