//! CSV with a header, a row for each time and a column for each key.

use std::collections::HashSet;

use contracts::KeyIndex;
use csv::StringRecord;
use platform::http::{Problem, Reply};

use crate::collector::{Cell, Collector};
use crate::csv_header::{self, Header};
use crate::csv_rows::each_row;
use crate::number::{self, Tally};
use crate::stamp::{self, Stamp, excerpt};
use crate::text::Text;
use crate::{DecimalMark, Hints, Site, long_form};

/// What must be known of the whole file before its first row can be read.
pub struct Layout {
    pub header: Header,
    mark: Option<DecimalMark>,
    long: Option<long_form::Columns>,
}

pub fn decode(text: &str, hints: &Hints, collector: &mut Collector) -> Reply<()> {
    let refuse = |cause| Problem::unparsable(format!("the body is neither JSON nor CSV{cause}"));
    if text.lines().next().is_some_and(|line| line.contains('=') && !line.starts_with("sep="))
        && Header::find(text, collector.site).is_none()
    {
        return Err(refuse("; send a form's fields as JSON, and line protocol to /write"));
    }
    if !text.contains(['\n', '\r']) {
        return Err(refuse(
            ": it has one line only (curl -d drops line breaks; use --data-binary)",
        ));
    }
    let text = Text::of(text);
    Layout::find(&text, collector.site, hints)?
        .ok_or_else(|| refuse(" with a header that names a time column or a bound key"))?
        .read(&text, collector)
}

impl Layout {
    pub fn find(text: &Text, site: &Site, hints: &Hints) -> Reply<Option<Self>> {
        let Some(mut header) = Header::find(&text.head()?, site) else { return Ok(None) };
        header.counts_days = counts_days(text, &header)?;
        let long = long_form::Columns::of(&header.names, site)
            .map(|columns| columns.surveyed(text, &header))
            .transpose()?;
        let is_bound = |(column, name): (usize, &String)| {
            site.binds(name) || long.as_ref().is_some_and(|long| long.value == column)
        };
        let bound: Vec<_> = header.names.iter().enumerate().map(is_bound).collect();
        let mark = hints
            .decimal
            .map_or_else(|| decimal_mark(text, &header, &bound), |mark| Ok(Some(mark)))?;
        Ok(Some(Self { header, mark, long }))
    }

    pub fn read(&self, text: &Text, collector: &mut Collector) -> Reply<()> {
        collector.local_times.zone =
            self.header.zone(collector.site)?.or(collector.local_times.zone.take());
        match &self.long {
            Some(columns) => long_form::decode(text, &self.header, columns, self.mark, collector),
            None => decode_columns(text, &self.header, self.mark, collector),
        }
    }
}

fn decode_columns(
    text: &Text,
    header: &Header,
    mark: Option<DecimalMark>,
    collector: &mut Collector,
) -> Reply<()> {
    let (site, keys) = (collector.site, header.keys(collector)?);
    let mut dates_alone = HashSet::new();
    each_row(text, header, |line, record| {
        let stamp = header.check_width(record).and_then(|()| header.stamp(record));
        // Files that were joined repeat their header. Read on under another, values would change places.
        if stamp.is_err()
            && record.iter().any(|cell| {
                header
                    .names
                    .iter()
                    .any(|name| name == cell && site.bound.contains_key(name.as_str()))
            })
        {
            let other = || {
                Problem::invalid(
                    "header",
                    format!("line {line} starts other columns; send each part on its own"),
                )
            };
            return (csv_header::names(record, site) == header.names)
                .then_some(())
                .ok_or_else(other);
        }
        if let ([column], Ok(Stamp::Local(_))) = (&header.time_columns[..], &stamp)
            && stamp::is_date_alone(&record[*column])
            && !dates_alone.insert(record[*column].to_owned())
        {
            let cause = format!(
                "line {line} repeats the date {}, and no column has the time of day",
                excerpt(&record[*column])
            );
            return Err(Problem::invalid("header", cause));
        }
        if let (Ok(_), Some(shared)) = (&stamp, header.time_columns.first())
            && let Some(own) = header
                .further_time_columns
                .iter()
                .find(|own| !record[**own].is_empty() && record[**own] != record[*shared])
        {
            let cause = format!(
                "in line {line}, column {} has a time of its own; send each tag's columns apart, or a row for each tag",
                own + 1
            );
            return Err(Problem::invalid("header", cause));
        }
        collector.row(line, |collector| {
            let stamp = stamp?;
            add_cells(record, header, &keys, mark, collector).map(|()| stamp)
        });
        collector.spill_when_full()
    })
}

fn add_cells(
    record: &StringRecord,
    header: &Header,
    keys: &[Option<KeyIndex>],
    mark: Option<DecimalMark>,
    collector: &mut Collector,
) -> Result<(), String> {
    for (column, (key, text)) in keys.iter().zip(record).enumerate() {
        let key = match key {
            Some(key) => *key,
            None if text.is_empty() || header.time_columns.contains(&column) => continue,
            None => collector.key(&format!("column {}", column + 1))?,
        };
        add_cell(key, text, mark, collector)?;
    }
    Ok(())
}

pub fn add_cell(
    key: KeyIndex,
    text: &str,
    mark: Option<DecimalMark>,
    collector: &mut Collector,
) -> Result<(), String> {
    let number =
        read_number(text, mark).filter(|_| collector.keys.is_bound(key) || !number::is_code(text));
    let with_unit = || {
        let (digits, unit) =
            text.split_at(text.find(|c: char| c.is_alphabetic() || "%°".contains(c))?);
        Some(
            read_number(digits.trim(), mark)?
                * collector.site.factor(collector.keys.name(key), unit)?,
        )
    };
    let number = number.or_else(with_unit);
    collector.cell(key, number.map_or(Cell::Text(text), Cell::Number))
}

/// Whether the times are a spreadsheet's days, saved without their format. Such numbers could
/// also be a board's seconds since it started, so all must fit, and not all be whole.
fn counts_days(text: &Text, header: &Header) -> Reply<bool> {
    let ([column], true) = (&header.time_columns[..], header.counts_days) else { return Ok(false) };
    let (mut all_fit, mut any_fraction) = (true, false);
    each_row(text, header, |_, record| {
        let cell = record.get(*column).unwrap_or_default();
        all_fit &= number::plain(&cell.replace(',', ".")).is_none()
            || stamp::spreadsheet_days(cell).is_some();
        any_fraction |= cell.contains(['.', ',']);
        Ok(())
    })?;
    Ok(all_fit && any_fraction)
}

/// The mark that the whole file uses. `None` if each number tells its own.
fn decimal_mark(text: &Text, header: &Header, is_bound: &[bool]) -> Reply<Option<DecimalMark>> {
    if header.delimiter == b',' && !text.contains('"')? {
        return Ok(Some(DecimalMark::Point));
    }

    let (mut bound, mut all) = (Tally::default(), Tally::default());
    each_row(text, header, |line, record| {
        for (column, cell) in
            record.iter().enumerate().filter(|(column, _)| !header.time_columns.contains(column))
        {
            let cell = cell.trim_end_matches(|c: char| !c.is_ascii_digit());
            all.add(cell, line);
            if is_bound.get(column) == Some(&true) {
                bound.add(cell, line);
            }
        }
        Ok(())
    })?;
    number::decide(&bound, &all, header.delimiter == b',').map_err(|open| {
        Problem::invalid(
            "decimal",
            format!("{open} may have decimals or thousands; add ?decimal=comma or ?decimal=point"),
        )
    })
}

fn read_number(text: &str, mark: Option<DecimalMark>) -> Option<f64> {
    match mark {
        Some(mark) => number::read(text, mark),
        None => number::read(text, DecimalMark::Point)
            .or_else(|| number::read(text, DecimalMark::Comma)),
    }
}
