//! Puts a file's readings in time order on disk, so that memory use stays small.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use contracts::{PackedValues, Timestamp};
use domain::Reading;

/// A temporary file of chunks, each of which is in time order.
pub struct Sorter {
    file: BufWriter<File>,
    written: u64,
    /// Each chunk's first time, and its place in the file.
    chunks: Vec<(Timestamp, Range<u64>)>,
}

struct FileRange<'a>(&'a File, Range<u64>);

impl Read for FileRange<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> std::io::Result<usize> {
        let length = bytes.len().min((self.1.end - self.1.start) as usize);
        let read = self.0.read_at(&mut bytes[..length], self.1.start)?;
        self.1.start += read as u64;
        Ok(read)
    }
}

fn read_number(chunk: &mut impl Read) -> std::io::Result<Option<i64>> {
    let mut bytes = [0; 8];
    match chunk.read_exact(&mut bytes) {
        Err(end) if end.kind() == std::io::ErrorKind::UnexpectedEof => Ok(None),
        read => read.map(|()| Some(i64::from_le_bytes(bytes))),
    }
}

impl Sorter {
    pub fn new() -> std::io::Result<Self> {
        Ok(Self { file: BufWriter::new(tempfile::tempfile()?), written: 0, chunks: Vec::new() })
    }

    pub fn add(&mut self, chunk: &[Reading]) -> std::io::Result<()> {
        let start = self.written;
        for Reading { timestamp, values } in chunk {
            let record =
                [&timestamp.0.to_le_bytes()[..], &(values.0.len() as i64).to_le_bytes(), &values.0]
                    .concat();
            self.file.write_all(&record)?;
            self.written += record.len() as u64;
        }
        self.chunks.extend(chunk.first().map(|first| (first.timestamp, start..self.written)));
        Ok(())
    }

    /// Calls `take` with each time and its readings, which are in the order that they were added.
    pub fn merge(
        self,
        mut take: impl FnMut(Timestamp, &[PackedValues]) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let file = self.file.into_inner()?;
        let firsts = self.chunks.iter().map(|(first, _)| *first);
        let mut next: BinaryHeap<_> = firsts.zip(0_usize..).map(Reverse).collect();
        // A chunk has a buffer only from its first time to its last.
        let mut readers: Vec<_> = self.chunks.iter().map(|_| None).collect();
        let mut same_time = Vec::new();
        while let Some(Reverse((at, chunk))) = next.pop() {
            let Range { start, end } = self.chunks[chunk].1;
            let reader = readers[chunk].get_or_insert_with(|| {
                BufReader::with_capacity(4096, FileRange(&file, start + 8..end))
            });
            let mut values = vec![0; read_number(reader)?.unwrap_or(0) as usize];
            reader.read_exact(&mut values)?;
            same_time.push(PackedValues(values));
            match read_number(reader)? {
                Some(later) => next.push(Reverse((Timestamp(later), chunk))),
                None => readers[chunk] = None,
            }
            if next.peek().is_none_or(|Reverse((later, _))| *later > at) {
                take(at, &same_time)?;
                same_time.clear();
            }
        }
        Ok(())
    }
}
