//! Finds the columns of tags, values and units in a file with a row for each tag.

use csv::StringRecord;

use crate::binding::GroupContext;
use crate::quality::flag_name::FlagName;
use crate::table::column_keys::key_and_unit;
use crate::table::record::{is_data, trimmed};
use crate::text::{alphanumeric, is_in, number, without_remark};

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

#[derive(Clone, Copy)]
pub struct LongColumns {
    pub tag: usize,
    pub value: usize,
    pub unit: Option<usize>,
}

pub fn is_bound_tag(tag: &str, group: &GroupContext) -> bool {
    group.binds(&group.key_name(tag)) || key_and_unit(tag, group).is_some()
}

impl LongColumns {
    /// Finds the columns by their names. Failing that, a column that holds bound keys has the tags,
    /// and the only one with numbers has the values.
    pub fn of(
        names: &[String],
        time_columns: &[usize],
        below: &[StringRecord],
        group: &GroupContext,
    ) -> Option<Self> {
        let titles: Vec<_> = names.iter().map(|name| alphanumeric(without_remark(name))).collect();
        let free = || (0..names.len()).filter(|column| !time_columns.contains(column));
        let named = |list: &str| {
            list.split(' ').find_map(|wanted| free().find(|column| titles[*column] == wanted))
        };
        let cells = |column: usize| {
            below.iter().take(12).filter_map(move |row| row.get(column)).map(trimmed)
        };
        let has_data_below = !time_columns.is_empty() && below.first().is_some_and(is_data);
        let has_bound_tags = |column: &usize| cells(*column).any(|cell| is_bound_tag(cell, group));
        let by_name = named(TAG_NAMES);
        let by_content = || free().filter(|_| has_data_below).find(has_bound_tags);
        let tag = by_name.filter(has_bound_tags).or_else(by_content).or(by_name)?;
        let value = named(VALUE_NAMES).or_else(|| {
            let has_numbers = |column: &usize| {
                FlagName::of(&names[*column]).is_none()
                    && cells(*column).any(|cell| number::with_either_mark(cell).is_some())
            };
            let mut numeric = free().filter(|column| *column != tag).filter(has_numbers);
            let first = numeric.next()?;
            (numeric.next().is_none() && has_data_below && has_bound_tags(&tag)).then_some(first)
        })?;
        let unit = free().find(|column| is_in(&titles[*column], UNIT_NAMES));
        Some(Self { tag, value, unit })
    }
}
