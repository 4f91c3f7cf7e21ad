//! What a source's quality flag says about a value.

use thermo::words;

use crate::quality::flag_name::Kind;
use crate::text::to_half_width;

/// The most characters of a flag that are stored with its value.
pub const MAX_FLAG_LETTERS: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Blank,
    /// `Good` and `Bad` are words that only ever describe a value.
    Good,
    Bad,
    /// A bad word among others: `Scan timeout` of a value, or `Ignition timeout` of a machine.
    PartlyBad,
    /// `Normal` and `Fault` are words that may describe a machine too.
    Normal,
    Fault,
    /// A machine's state, such as `Running`.
    State,
    Boolean(bool),
    Code(u32),
    Other,
}

// An entry of five letters or more also stands for the words that start with it.
const GOOD: &str = "good valid gut gültig gueltig хорош достоверн bueno buena bon bonne \
    buono buona bom boa goed dobry dobra dobrý dobrá iyi god bra 良好 好";
const BAD: &str = "bad uncertain questionable doubtful suspect invalid stale unreliable timeout \
    nan schlecht unsicher ungültig ungueltig zweifelhaft ersatzwert плохо плоха плохи \
    недостоверн неопредел сомнительн malo mala incierto inválid mauvais incertain cattiv incert \
    ruim slecht onzeker zły zła niepewn špatn kötü dårlig dålig 坏";
/// Phrases that mean bad, written without their spaces.
const BAD_PHRASES: &str = "iotimeout nodata notconnected commfail commerror commloss commlost \
    sensorfail sensorfault sensorerror devicefail configerror outofservice нетданных нетсвязи";
const NORMAL: &str = "ok okay normal alarm unacked overrid healthy success online warning warnung high low \
    interpolated calculated норма нормальн";
const FAULT: &str = "fault fail failed failure error err down disabled offline disconnected nok \
    fehler störung stoerung gestört ausfall ошибка отказ неисправ обрыв fallo falla défaut erreur \
    guasto";
const STATE: &str = "run running stop stopp start on off idle standby auto automat manual hand \
    firing fire purge purging ready open closed trip tripped lockout heating cooling drying \
    producing production maintenance cleaning betrieb ein aus an läuft bereit stillstand работа \
    работе останов стоп вкл выкл пуск авто резерв marcha paro marche arrêt";
const NEGATIONS: [&str; 7] = ["not", "no", "non", "nicht", "kein", "не", "нет"];
/// Niagara's other flags, such as `alarm` and `overridden`, leave the value true.
const BAD_IN_BRACES: [&str; 5] = ["fault", "down", "stale", "disabled", "null"];

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|entry| {
        word.strip_prefix(entry).is_some_and(|rest| rest.is_empty() || entry.chars().count() >= 5)
    })
}

/// Parses a numeric flag. pandas writes 192 as 192.0, and some clients write OPC UA's with a sign.
fn code(text: &str) -> Option<u32> {
    if let Some(digits) = text.strip_prefix("0x").or_else(|| text.strip_prefix("16#")) {
        return u32::from_str_radix(digits, 16).ok();
    }
    let whole = text.strip_suffix(".0").unwrap_or(text);
    whole.parse().ok().or_else(|| whole.parse().ok().map(i32::cast_unsigned))
}

/// Whether a code has the form of OPC UA's codes for bad and uncertain values.
pub fn is_bad_in_opc_ua(code: u32) -> bool {
    matches!(code >> 30, 1 | 2) && code & 0x3e00_f000 == 0
}

/// Whether a code is one of classic OPC's usual bad and uncertain qualities, other than 0.
pub fn is_bad_in_classic_opc(code: u32) -> bool {
    matches!(code, 4 | 8 | 12 | 16 | 20 | 24 | 28 | 32 | 64 | 68)
}

pub fn meaning(text: &str) -> Meaning {
    let text = text.trim();
    match text {
        "" | "-" | "null" | "NULL" => return Meaning::Blank,
        "Good" | "good" | "GOOD" => return Meaning::Good,
        "OK" | "Ok" | "ok" => return Meaning::Normal,
        _ => {}
    }
    if let Some(code) = code(text) {
        return Meaning::Code(code);
    }
    // Telegraf ends a sentence with the code: `The operation succeeded. StatusGood (0x0)`.
    match text.strip_suffix(')').and_then(|rest| code(&rest[rest.rfind("(0x")? + 1..])) {
        Some(0) if !text.starts_with(['B', 'b']) => return Meaning::Good,
        Some(code) if is_bad_in_opc_ua(code) => return Meaning::Bad,
        _ => {}
    }
    let words = words(&to_half_width(text));
    if text.starts_with(['{', '[']) && text.contains([':', '"']) {
        Meaning::Other
    } else if !(text.starts_with('{') && text.contains('}')) {
        meaning_of_words(&words)
    } else if words.iter().any(|word| BAD_IN_BRACES.contains(&word.as_str())) {
        Meaning::Bad
    } else {
        Meaning::Good
    }
}

fn meaning_of_words(words: &[String]) -> Meaning {
    let has = |list: &str| words.iter().any(|word| is_among(word, list));
    let is_negated = words.first().is_some_and(|first| NEGATIONS.contains(&first.as_str()));
    let first = words.iter().find(|word| !matches!(word.as_str(), "status" | "quality"));
    let joined = words.concat();
    // A phrase's last word may go on, as in `Comm Failure`.
    let before_last = joined.len() - words.last().map_or(0, String::len);
    let is_whole = |phrase: &str| joined.starts_with(phrase) && before_last < phrase.len();
    match joined.as_str() {
        "true" | "yes" | "wahr" | "ja" | "да" | "истина" => Meaning::Boolean(true),
        "false" | "no" | "falsch" | "nein" | "нет" | "ложь" => Meaning::Boolean(false),
        // In Ordnung, and nicht in Ordnung.
        "io" => Meaning::Normal,
        "nio" => Meaning::Fault,
        _ if first.is_some_and(|first| is_among(first, GOOD)) => Meaning::Good,
        _ if first.is_some_and(|first| is_among(first, BAD)) => Meaning::Bad,
        _ if BAD_PHRASES.split(' ').any(is_whole) => Meaning::Bad,
        _ if has(GOOD) && is_negated && words.len() == 2 => Meaning::Bad,
        _ if has(BAD) || BAD_PHRASES.split(' ').any(|phrase| joined.contains(phrase)) => {
            Meaning::PartlyBad
        }
        _ if has(GOOD) && is_negated => Meaning::PartlyBad,
        _ if has(GOOD) => Meaning::Good,
        _ if has(FAULT) && is_negated => Meaning::Normal,
        _ if has(FAULT) || (has(NORMAL) && is_negated) => Meaning::Fault,
        _ if has(STATE) => Meaning::State,
        _ if has(NORMAL) => Meaning::Normal,
        _ => Meaning::Other,
    }
}

/// How a flag's numbers are read. OPC UA's bad codes are bad in each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Codes {
    /// The numbers may be a machine's state.
    Ignored,
    /// As in classic OPC, where 192 is good. So are 1, and 100 per cent.
    ZeroIsBad,
    /// As in OPC UA and Wonderware.
    ZeroIsGood,
    /// Wonderware's `QualityDetail`.
    Detail,
}

/// What is known of the numbers under a flag's name, from a whole column or from a request so far.
pub struct CodeEvidence {
    pub kind: Kind,
    /// Whether the same value has a `QualityDetail` too.
    pub has_detail: bool,
    /// Whether the good code of classic OPC was seen.
    pub is_classic: bool,
    /// Whether the numbers can mean true and false.
    pub may_be_boolean: bool,
    /// Whether it is the flag of one value, and has bad codes of classic OPC and no others but 0.
    /// A bare `quality` of 64 may be a score or a signal's strength.
    pub is_bad_for_one: bool,
}

impl CodeEvidence {
    /// Decides how to read the numbers. `None` if the evidence is not enough.
    pub fn codes(&self) -> Option<Codes> {
        match self.kind {
            Kind::Detail => Some(Codes::Detail),
            _ if self.has_detail => Some(Codes::Ignored),
            Kind::Valid if self.may_be_boolean => Some(Codes::ZeroIsBad),
            Kind::Valid | Kind::Questionable => Some(Codes::Ignored),
            _ if self.is_classic => Some(Codes::ZeroIsBad),
            Kind::Quality if self.is_bad_for_one => Some(Codes::ZeroIsBad),
            _ => None,
        }
    }
}

/// Which [`Meaning`]s of the flags under one name mark a value as bad.
#[derive(Clone, Copy, Debug)]
pub struct FlagRule {
    pub kind: Kind,
    pub codes: Codes,
    pub part_is_bad: bool,
    pub fault_is_bad: bool,
    pub false_is_bad: bool,
    pub other_is_bad: bool,
}

impl FlagRule {
    pub fn is_bad(&self, flag: Meaning) -> bool {
        if self.kind == Kind::Questionable {
            return matches!(flag, Meaning::Boolean(true) | Meaning::Code(1));
        }
        match flag {
            Meaning::Blank | Meaning::Good | Meaning::Normal | Meaning::Boolean(true) => false,
            Meaning::Bad => true,
            Meaning::PartlyBad => self.part_is_bad,
            Meaning::Fault => self.fault_is_bad,
            Meaning::Boolean(false) => self.false_is_bad,
            Meaning::State | Meaning::Other => self.other_is_bad,
            Meaning::Code(code) => is_bad_in_opc_ua(code) || self.is_bad_code(code),
        }
    }

    fn is_bad_code(&self, code: u32) -> bool {
        match self.codes {
            Codes::Ignored => false,
            Codes::ZeroIsBad => !matches!(code, 1 | 100 | 128..=219),
            Codes::ZeroIsGood => !matches!(code, 0 | 100 | 128..=219 | 0x2_0000..0x0100_0000),
            // 44 is the first value after a connection has come back.
            Codes::Detail => !matches!(code, 44 | 128..=255),
        }
    }
}

/// Returns the text that is stored for a bad value. It never parses as a number.
pub fn bad_value_text(value: &str, flag: &str) -> String {
    let flag: String = flag.trim().chars().take(MAX_FLAG_LETTERS).collect();
    format!("{value} ({flag})").trim_start().to_owned()
}
