//! Checks and renders users' templates. They give plain text, which each channel then escapes.
//! They cannot bind a name or repeat a string, so their output is at most their size times their data's.

use std::io::Write;

use jiff::tz::TimeZone;
use minijinja::machinery::{Token, tokenize};
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, Value, filters};
use platform::http::check_text;

const MAX_SOURCE_CHARS: usize = 4000;
const MAX_OUTPUT_BYTES: usize = 64 << 10;
const MAX_STATEMENTS: usize = 50;
const MAX_TOKENS_IN_TAG: usize = 60;
const MAX_INSTRUCTIONS: u64 = 50_000;
const STATEMENTS: [&str; 6] = ["if", "elif", "else", "endif", "for", "endfor"];
const FILTERS: [&str; 10] =
    ["abs", "default", "int", "length", "local", "lower", "round", "times", "trim", "upper"];

/// The filter `local`, which writes a time in the given zone.
fn local(time: &str, zone: Option<&str>) -> Result<String, Error> {
    let invalid = |error: jiff::Error| Error::new(ErrorKind::InvalidOperation, error.to_string());
    let zone = TimeZone::get(zone.unwrap_or("UTC")).map_err(invalid)?;
    let time = time.parse::<jiff::Timestamp>().map_err(invalid)?.to_zoned_datetime(zone);
    Ok(time.strftime("%Y-%m-%d %H:%M:%S %Z").to_string())
}

fn environment(escape: fn(&str) -> String) -> Environment<'static> {
    let mut environment = Environment::empty();
    environment.set_fuel(Some(MAX_INSTRUCTIONS));
    environment.set_undefined_behavior(UndefinedBehavior::Chainable);
    environment.set_formatter(move |output, _, value| match value.is_none() {
        true => Ok(()),
        false => Ok(output.write_str(&escape(&value.to_string()))?),
    });
    environment.add_filter("abs", filters::abs);
    environment.add_filter("default", filters::default);
    environment.add_filter("int", filters::int);
    environment.add_filter("length", filters::length);
    environment.add_filter("local", local);
    environment.add_filter("lower", filters::lower);
    environment.add_filter("round", filters::round);
    environment.add_filter("times", |number: f64, factor: f64| number * factor);
    environment.add_filter("trim", filters::trim);
    environment.add_filter("upper", filters::upper);
    environment.add_test("defined", minijinja::tests::is_defined);
    environment.add_test("none", minijinja::tests::is_none);
    environment
}

pub fn check(source: &str) -> Result<(), String> {
    check_text(source, MAX_SOURCE_CHARS)?;

    let tokens = tokenize(source, false, Default::default());
    let tokens: Vec<_> = tokens.map_while(|token| Some(token.ok()?.0)).collect();
    // The parser recurses for each operator and each branch, so these limits are checked before it runs.
    let opens = |token: &Token| matches!(token, Token::VariableStart | Token::BlockStart);
    let statements = tokens.iter().filter(|token| matches!(token, Token::BlockStart)).count();
    if statements > MAX_STATEMENTS || tokens.split(opens).any(|tag| tag.len() > MAX_TOKENS_IN_TAG) {
        return Err(format!(
            "a template has at most {MAX_STATEMENTS} statements, and {MAX_TOKENS_IN_TAG} words and signs in one tag"
        ));
    }
    let mut in_loop_head = false;
    for pair in tokens.windows(2) {
        match pair {
            [Token::BlockStart, Token::Ident(name)] if STATEMENTS.contains(name) => {
                in_loop_head = *name == "for"
            }
            [Token::BlockStart, _] => {
                return Err("a template has `if` and `for`, and no other statement".into());
            }
            [_, Token::BlockEnd] => in_loop_head = false,
            [Token::Pipe, Token::Ident(name)] if !FILTERS.contains(name) => {
                let known = FILTERS.join(", ");
                return Err(format!("there is no filter {name}; give one of {known}"));
            }
            [_, Token::Mul | Token::Pow] => return Err("to multiply, write |times(100)".into()),
            [_, token] if in_loop_head && !matches!(token, Token::Ident(_) | Token::Dot) => {
                return Err("a loop goes over a name, such as `for item in data.items`".into());
            }
            _ => {}
        }
    }
    let environment = environment(str::to_owned);
    environment.template_from_str(source).map(drop).map_err(|error| error.to_string())
}

/// Renders a template. `escape` is applied to each inserted value, and not to the template's own text.
pub fn render(
    source: &str,
    context: &serde_json::Value,
    escape: fn(&str) -> String,
) -> Result<String, String> {
    let environment = environment(escape);
    let mut buffer = vec![0; MAX_OUTPUT_BYTES];
    let mut output = std::io::Cursor::new(&mut buffer[..]);
    let template = environment.template_from_str(source).map_err(|error| error.to_string())?;
    template.render_captured_to(Value::from(Serde(context)), output.by_ref()).map_err(|error| {
        match error.kind() {
            ErrorKind::WriteFailure => format!("it gives over {} KiB", MAX_OUTPUT_BYTES >> 10),
            _ => error.to_string(),
        }
    })?;
    let length = output.position() as usize;
    Ok(String::from_utf8_lossy(&buffer[..length]).into_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_template_reads_its_data_and_never_runs_it() {
        let context = json!({"data": {"value": 0.7123, "at": "2026-07-01T12:00:00Z", "note": "{{ 1 + 1 }}", "list": [1, 2], "nothing": null}});
        let source = "{{ data.value|times(100)|round(1) }} {{ data.at|local('Europe/Berlin') }} {{ data.note }}\
            {% for n in data.list %} {{ n }}{% endfor %}{{ data.nothing }}{{ data.no.such }}";
        check(source).unwrap();
        assert_eq!(
            render(source, &context, str::to_owned).unwrap(),
            "71.2 2026-07-01 14:00:00 CEST {{ 1 + 1 }} 1 2"
        );
        for filter in FILTERS {
            let outcome = render(&format!("{{{{ 1|{filter} }}}}"), &context, str::to_owned);
            assert!(!outcome.is_err_and(|cause| cause.contains("unknown filter")), "{filter}");
        }
    }

    #[test]
    fn a_template_cannot_grow_without_bound() {
        for source in [
            "{% set a = a ~ a %}",
            "{{ 'a' * 99999999 }}",
            "{% for a in [a ~ a] %}{% endfor %}",
            "{{ a|replace('a', a) }}",
            "{{ a",
        ] {
            assert!(check(source).is_err(), "{source}");
        }
        assert!(check(&format!("{{{{ {}a }}}}", "-".repeat(3900))).is_err());
        check(&format!("{{{{ {}a{} }}}}", "(".repeat(28), ")".repeat(28))).unwrap();
        let context = json!({"list": vec![0; 1000], "text": "x".repeat(1000)});
        let rendered = |source| render(source, &context, str::to_owned).unwrap_err();
        assert!(rendered("{% for a in list %}{{ text }}{% endfor %}").contains("64 KiB"));
        assert!(
            rendered("{% for a in list %}{% for b in list %}{% endfor %}{% endfor %}")
                .contains("fuel")
        );
    }
}
