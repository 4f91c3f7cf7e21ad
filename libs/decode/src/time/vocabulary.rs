//! The names of columns that hold a time or a part of one, and of months.

use crate::text::{alphanumeric, is_in, without_remark};

const TIME_WORDS: &str = "time date datetime timestamp epoch unix utc zeit datum uhrzeit \
    zeitstempel zeitpunkt fecha hora heure horodatage horodate tijd tijdstip czas čas время дата \
    времени датавремя 时间 日期";
const FILLER_WORDS: &str = "stamp local gmt s sec ms us ns метка отметка и und";

const PERIOD_WORDS: &str = "hour hr interval period min minute minutes stunde intervall periode \
    zeitraum час часа периода интервала período periodo période";
const JOINING_WORDS: &str = "half of the at des der de du";
const START_WORDS: &str = "start starting begin beginning from hb beginn anfang von ab startzeit \
    startdatum anfangszeit intervallbeginn stundenbeginn начало начала с inicio desde début inizio";
const END_WORDS: &str = "end ending ended to until he ende bis endzeit enddatum intervallende \
    stundenende конец окончание окончания конца по до fin hasta fine";

pub const YEAR: &str = "year yr yyyy yy jahr год año ano année annee anno jaar rok år yıl 年";
pub const MONTH: &str =
    "month mon mo mm monat месяц mes mês mois mese maand miesiąc měsíc månad måned ay 月";
pub const DAY: &str =
    "day dd dy dayofmonth tag день число día dia jour giorno dag dzień den gün 日";
pub const HOUR: &str = "hour hr hh h hourofday he hb stunde std час часы hora heure ora uur godzina \
    hodina timme saat 时 時";
pub const MINUTE: &str = "minute minutes min mins mi mn mm minuteofhour minuten минута минуты минут мин minuto minutos \
    minuti minuut minuta minuty minut dakika 分 分钟";
pub const HALF_DAY: &str = "ampm meridiem meridian period";
pub const SECOND: &str =
    "second seconds sec secs ss sekunde sek секунда секунды сек segundo seconde 秒";

/// How each month's name starts, in English, German, Russian, French, Spanish and Italian.
const MONTHS: [&str; 12] = [
    "jan jän янв ene gen",
    "feb фев fév fev",
    "mar mär mrz мар",
    "apr апр avr abr",
    "may mai май мая mag",
    "jun июн juin giu",
    "jul июл juil lug",
    "aug авг aoû aou ago",
    "sep сен set",
    "oct okt окт ott",
    "nov ноя",
    "dec dez дек déc dic",
];

/// Which end of a period a time is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edge {
    Start,
    End,
}

pub fn letter_runs(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty())
}

/// Whether a word in lower case means a time. It may end in a number.
pub fn is_time_word(word: &str) -> bool {
    is_in(word.trim_end_matches(|c: char| c.is_ascii_digit()), TIME_WORDS)
}

/// Whether a name has only words for a time. Such a column is the time even if its cells cannot be
/// read, so its rows are rejected instead of being given the current time.
pub fn is_time_name(name: &str) -> bool {
    if !name.contains(char::is_alphabetic) {
        return false;
    }
    let name = name.to_lowercase();
    let mut own = letter_runs(&name).filter(|word| !is_in(word, FILLER_WORDS)).peekable();
    own.peek().is_some() && own.all(is_time_word)
}

/// The words before a remark in brackets, without a zone's short name at their end.
fn own_words(name: &str) -> Vec<String> {
    let name = without_remark(name).trim();
    let zoned = name.rsplit_once(' ').filter(|(_, last)| looks_like_zone(last));
    thermo::words(zoned.map_or(name, |(rest, _)| rest))
}

/// Whether a word has the form of a zone's abbreviation, such as CST.
pub fn looks_like_zone(word: &str) -> bool {
    (3..=4).contains(&word.len())
        && word.ends_with('T')
        && word.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// Which end of a period a name such as `Hour Ending` or `bis` means. `Batch Start` means none.
pub fn edge(name: &str) -> Option<Edge> {
    let of_words = |words: &[String]| {
        let has = |list| words.iter().any(|word| is_in(word, list));
        let lists = [TIME_WORDS, FILLER_WORDS, PERIOD_WORDS, JOINING_WORDS, START_WORDS, END_WORDS];
        let is_known = |word: &String| {
            word.starts_with(|c: char| c.is_ascii_digit())
                || lists.iter().any(|list| is_in(word, list))
        };
        let names_period = has(PERIOD_WORDS) || has("ending beginning");
        match (has(START_WORDS), has(END_WORDS)) {
            _ if !names_period && !words.iter().all(is_known) => None,
            (true, _) => Some(Edge::Start),
            (_, true) => Some(Edge::End),
            _ => None,
        }
    };
    of_words(&own_words(name)).or_else(|| of_words(&thermo::words(name)))
}

/// Whether a name is one of `list`, such as [`YEAR`].
pub fn is_part(name: &str, list: &str) -> bool {
    is_in(&alphanumeric(without_remark(name)), list)
}

pub fn is_hour_name(name: &str) -> bool {
    let names_hour = |word: &String| is_in(word, HOUR) || word.starts_with("stunden");
    is_part(name, HOUR) || (edge(name).is_some() && thermo::words(name).iter().any(names_hour))
}

/// Parses a month's number or name. January is 1.
pub fn month(text: &str) -> Option<i8> {
    if !text.starts_with(char::is_alphabetic) {
        return text.strip_suffix(".0").unwrap_or(text).parse().ok();
    }
    let text = text.to_lowercase();
    let is_month = |starts: &&str| starts.split(' ').any(|start| text.starts_with(start));
    MONTHS.iter().position(is_month).map(|index| index as i8 + 1)
}
