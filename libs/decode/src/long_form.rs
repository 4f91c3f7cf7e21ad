//! A historian's export with a row for each tag: `time,tag,value,status`.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use csv::StringRecord;
use errors::Reply;
use indexmap::IndexMap;

use crate::cells::Cells;
use crate::collector::{Collector, too_large};
use crate::column_keys::{KeyMaker, Title, titles, unit_in, with_unit};
use crate::csv_header::{Header, is_data, key_name, trimmed};
use crate::csv_rows::each_row;
use crate::keys::MAX_SERIES_BYTES;
use crate::names::{is_in, title};
use crate::on_change::{Logging, TagHistory, logging_of};
use crate::quality_columns::{QualityColumns, QualitySurvey};
use crate::quality_names::FlagName;
use crate::readings::MAX_KEYS_IN_READING;
use crate::stamp::Stamp;
use crate::text::Text;
use crate::time_names::Edge;
use crate::{GroupContext, number, units};

// Names by their letters and digits, the likeliest first.
const TAG_NAMES: &str = "tag tagname tagpath varname variable variablename variablenname entityid \
    field series seriesname metric point pointname datapoint datenpunkt messstelle messpunkt \
    itemid itemname nodeid signal sensor parameter тег тэг имятега переменная имяпеременной \
    параметр сигнал датчик etiqueta balise variabile variável zmienna name имя наименование nombre \
    nom nome naam nazwa bezeichnung channel kanal канал path";
const VALUE_NAMES: &str = "value varvalue tagvalue wert messwert istwert значение valor valeur \
    valore waarde wartość hodnota değer värde realvalue floatvalue numericvalue reading val state";
const UNIT_NAMES: &str = "unit units uom engunit engunits engineeringunit engineeringunits eu \
    unitofmeasure unitofmeasurement unitsabbreviation einheit maßeinheit едизм единица единицы \
    единицаизмерения единицыизмерения unidad unidades unidade unité unità eenheid jednostka";
/// More than a request has room for the names of.
const MOST_TAGS: usize = 100_000;
/// Whether a column named `Unit` has units, or the plant's, is told by so many tags.
const TAGS_ASKED_FOR_UNITS: usize = 100;

#[derive(Clone, Copy)]
pub struct Columns {
    pub tag: usize,
    pub value: usize,
    unit: Option<usize>,
}

fn is_bound_tag(tag: &str, site: &GroupContext) -> bool {
    site.binds(&key_name(tag, site)) || with_unit(tag, site).is_some()
}

impl Columns {
    /// By their names. Under others, a column that holds bound keys has the tags, and the only one
    /// with numbers their values.
    pub fn of(
        names: &[String],
        time_columns: &[usize],
        below: &[StringRecord],
        site: &GroupContext,
    ) -> Option<Self> {
        let titles: Vec<_> = names.iter().map(|name| title(name)).collect();
        let free = || (0..names.len()).filter(|column| !time_columns.contains(column));
        let named = |list: &str| {
            list.split(' ').find_map(|wanted| free().find(|column| titles[*column] == wanted))
        };
        let cells = |column: usize| {
            below.iter().take(12).filter_map(move |row| row.get(column)).map(trimmed)
        };
        let has_data_below = !time_columns.is_empty() && below.first().is_some_and(is_data);
        let has_bound_tags = |column: &usize| cells(*column).any(|cell| is_bound_tag(cell, site));
        let by_name = named(TAG_NAMES);
        let by_content = || free().filter(|_| has_data_below).find(has_bound_tags);
        let tag = by_name.filter(has_bound_tags).or_else(by_content).or(by_name)?;
        let value = named(VALUE_NAMES).or_else(|| {
            let has_numbers = |column: &usize| {
                FlagName::of(&names[*column]).is_none()
                    && cells(*column).any(|cell| number::plain(&cell.replace(',', ".")).is_some())
            };
            let mut numeric = free().filter(|column| *column != tag).filter(has_numbers);
            numeric
                .next()
                .filter(|_| numeric.next().is_none() && has_data_below && has_bound_tags(&tag))
        })?;
        let unit = free().find(|column| is_in(&titles[*column], UNIT_NAMES));
        Some(Self { tag, value, unit })
    }
}

pub struct LongForm {
    columns: Columns,
    quality: QualityColumns,
    /// Whether each tag has all its rows together, so that the time starts again with the next.
    is_by_tag: bool,
    /// The bound tags as the file writes them, and whether each was logged by exception.
    bound: HashMap<String, (Title, Logging)>,
    /// From the header of the values.
    shared_unit: String,
    edge: Option<Edge>,
    is_preview: bool,
}

/// Consecutive rows of one time.
struct Pending {
    line: u32,
    written_time: Vec<String>,
    stamp: Result<Stamp, String>,
    /// Each key with its value, and the flag that marks it as bad.
    cells: Vec<(Rc<str>, String, Option<String>)>,
}

impl LongForm {
    pub fn survey(
        text: &Text,
        header: &Header,
        mut columns: Columns,
        maker: KeyMaker,
    ) -> Reply<Self> {
        let mut quality = QualitySurvey::of_long_form(header, columns.value);
        // Only bound tags have a history.
        let mut tags = IndexMap::<String, Option<Box<TagHistory>>>::new();
        let mut last_tag = None;
        let mut is_by_tag = true;
        let mut has_units = false;
        each_row(text, header, |_, record| {
            let tag = record.get(columns.tag).unwrap_or_default();
            let is_header_again = tag == header.names[columns.tag];
            if header.check_width(record).is_err()
                || is_header_again
                || tag.len() > MAX_SERIES_BYTES
            {
                return Ok(());
            }
            quality.add(record);
            let known = tags.get_index_of(tag);
            is_by_tag &= (known.is_none() || known == last_tag) && tags.len() < MOST_TAGS;
            if known.is_none() && tags.len() < MOST_TAGS {
                let is_bound = is_bound_tag(tag, maker.site);
                if let Some(column) =
                    columns.unit.filter(|_| is_bound || tags.len() < TAGS_ASKED_FOR_UNITS)
                {
                    let unit = units::spelling(&record[column]);
                    has_units = has_units
                        || (unit.chars().any(|c| !c.is_ascii_uppercase()) && units::is_unit(&unit));
                }
                tags.insert(tag.to_owned(), is_bound.then(Box::default));
            }
            last_tag = known.or_else(|| tags.get_index_of(tag));
            if let Some(history) = last_tag.and_then(|tag| tags[tag].as_mut())
                && !history.is_polled()
                && let Ok(stamp) = header.stamp(header.time, record)
            {
                history.add(stamp, &record[columns.value]);
            }
            Ok(())
        })?;
        columns.unit = columns.unit.filter(|_| has_units);

        let (written, histories): (Vec<&String>, Vec<&TagHistory>) =
            tags.iter().filter_map(|(tag, history)| Some((tag, history.as_deref()?))).unzip();
        let names: Vec<_> = written.iter().map(|tag| key_name(tag, maker.site)).collect();
        let found = titles(&names, maker.site).into_iter().zip(logging_of(&histories));
        Ok(Self {
            columns,
            quality: quality.finish(header)?,
            is_by_tag,
            bound: written.into_iter().cloned().zip(found).collect(),
            shared_unit: unit_in(&header.names[columns.value]).unwrap_or_default(),
            edge: maker.edge,
            is_preview: maker.is_preview,
        })
    }

    fn key(&self, tag: &str, unit: &str, site: &GroupContext) -> Reply<String> {
        let maker = KeyMaker { site, edge: self.edge, is_preview: self.is_preview };
        match self.bound.get(tag) {
            Some((title, logging)) => maker.key(title, unit, *logging),
            None => maker.key(&Title::plain(key_name(tag, site)), unit, Logging::Polled),
        }
    }

    pub fn read(
        &self,
        text: &Text,
        header: &Header,
        mut cells: Cells,
        collector: &mut Collector,
    ) -> Reply<()> {
        let mut flush = |pending: Option<Pending>, collector: &mut Collector| {
            let Some(pending) = pending else { return };
            collector.row(pending.line, |collector| {
                let stamp = pending.stamp?;
                for (name, value, bad_flag) in pending.cells {
                    let key = collector.key(&name)?;
                    cells.add(key, &value, bad_flag.as_deref(), collector)?;
                }
                Ok(stamp)
            });
        };

        collector.counts_times = true;
        let mut pending = None::<Pending>;
        let mut pending_keys = HashSet::new();
        // By tag: the unit of its last row, and the key that this gave.
        let mut keys = HashMap::<String, (String, Rc<str>)>::new();
        each_row(text, header, |line, record| {
            if let Err(reason) = header.check_width(record) {
                flush(pending.take(), collector);
                collector.row(line, |_| Err(reason));
                return Ok(());
            }
            let tag = &record[self.columns.tag];
            let unit =
                self.columns.unit.map_or(self.shared_unit.as_str(), |column| &record[column]);
            // A row without a value often has no unit either.
            let is_as_before = |last: &str| last == unit || unit.is_empty();
            let name = match keys.get(tag).filter(|(last, _)| is_as_before(last)) {
                Some((_, name)) => Rc::clone(name),
                None => {
                    let name: Rc<str> = self.key(tag, unit, collector.site)?.into();
                    if keys.len() < MOST_TAGS && tag.len() + unit.len() <= MAX_SERIES_BYTES {
                        keys.insert(tag.to_owned(), (unit.to_owned(), Rc::clone(&name)));
                    }
                    name
                }
            };
            let written_time = || header.time_columns.iter().map(|column| &record[*column]);
            let is_other_time = pending.as_ref().is_none_or(|pending| {
                !pending.written_time.iter().map(String::as_str).eq(written_time())
            });
            let comes_again = (self.is_by_tag || !is_other_time) && pending_keys.contains(&name);
            let starts_series = self.is_by_tag && is_other_time && !comes_again;
            // A tag that comes again starts another reading: the hour may be one that occurs twice.
            flush(pending.take_if(|_| is_other_time || comes_again), collector);
            collector.local_times.series +=
                u32::from(starts_series && (collector.local_times.series as usize) < MOST_TAGS);
            let reading = pending.get_or_insert_with(|| {
                pending_keys.clear();
                let written_time = written_time().map(str::to_owned).collect();
                Pending {
                    line,
                    written_time,
                    stamp: header.stamp(header.time, record),
                    cells: Vec::new(),
                }
            });
            if pending_keys.len() == MAX_KEYS_IN_READING {
                reading.stamp = Err(too_large());
            } else {
                let bad_flag = self.quality.bad_flag(record, self.columns.value).map(str::to_owned);
                pending_keys.insert(Rc::clone(&name));
                reading.cells.push((name, record[self.columns.value].to_owned(), bad_flag));
            }
            collector.spill_when_full()
        })?;
        flush(pending, collector);
        Ok(())
    }
}
