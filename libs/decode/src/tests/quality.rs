//! Tests that a value which its source marks as bad is stored as text, and no other is.

use super::*;
use crate::quality::flag::{Meaning, meaning};

/// Whether Gas and Steam are numbers in each reading, as `+` or `-`.
fn usable(lines: &[String]) -> String {
    let sign = |pair: &str| {
        let (key, value) = pair.rsplit_once('=')?;
        let is_bound = ["Gas", "Steam"].contains(&contracts::Series::of(key).name);
        is_bound.then_some(if value.starts_with('"') { '-' } else { '+' })
    };
    let signs = |line: &String| line.split(' ').filter_map(sign).collect::<String>();
    lines.iter().map(signs).collect::<Vec<_>>().join(" ")
}

/// Applies [`usable`] to a file with these rows, to which it adds times.
#[track_caller]
fn usable_in_file(header: &str, rows: &[impl Display]) -> String {
    let rows: String =
        (0..).zip(rows).map(|(row, cells)| format!("{},{cells}\n", 1_760_000_000 + row)).collect();
    usable(&read_for(&boiler(GAS_AND_STEAM), format!("time,{header}\n{rows}")).unwrap())
}

fn read_lines(group: &GroupContext, lines: &[&str]) -> Vec<String> {
    let body: String =
        (0..).zip(lines).map(|(row, line)| format!("{line} {}\n", 1_760_000_000 + row)).collect();
    let (readings, verdict) =
        line_protocol(body.as_bytes(), group, None, accepted_times()).unwrap();
    assert_eq!(verdict.rejected_count, 0, "{verdict:?}");
    written(readings)
}

#[test]
fn quality_words_are_judged_in_each_usual_spelling() {
    let good = "Good|Ｇｏｏｄ|GOOD_LOCAL_OVERRIDE|GoodNoData|StatusGood|Good (Non-specific)|OK (0x0)|Gut|Хорошее|\
        Достоверно|Bueno|{ok}|{alarm,unackedAlarm}|{overridden} @ 8|valid";
    let bad = "Bad|Bad_NotConnected|StatusBadSensorFailure|UncertainLastUsableValue|Bad Input|I/O Timeout|\
        The value is old. StatusUncertain (0x40000000)|Comm Fail|No Data|Schlecht|Unsicher|nicht gültig|\
        Плохое|Недостоверно|Нет данных|{fault}|{alarm,down}|{stale}|{disabled}|{null}|invalid";
    for (words, expected) in [
        (good, Meaning::Good),
        (bad, Meaning::Bad),
        ("OK|Normal|No error|i.O.|Alarm|Warning|Норма", Meaning::Normal),
        ("Fault|ERROR|Störung|not ok|n.i.O.|Ошибка", Meaning::Fault),
        ("Running|Stopped|Auto|High fire|Betrieb|В работе", Meaning::State),
        ("192|192.0|0xC0", Meaning::Code(192)),
        ("2147483648|-2147483648|0x80000000", Meaning::Code(1 << 31)),
        (r#"Grade A|0.98|{"bad": 0}"#, Meaning::Other),
    ] {
        for word in words.split('|') {
            assert_eq!(meaning(word), expected, "{word}");
        }
    }
}

#[test]
fn a_bad_value_is_kept_as_text_and_listed() {
    let file = "time,tag,value,status\n1760000000,flow,2419.5,Bad\n1760000001,flow,,Bad\n1760000002,other,7,Bad\n";
    let (lines, verdict) = decoded(file);
    let values: Vec<_> = lines.iter().map(|line| &line[21..]).collect();
    assert_eq!(values, [r#"flow="2419.5 (Bad)""#, r#"flow="(Bad)""#, r#"other="7 (Bad)""#]);
    let skipped = &verdict.skipped[0];
    assert_eq!(
        (verdict.accepted, skipped.count, &*skipped.reason),
        (3, 2, "its quality is \"Bad\"")
    );
}

#[test]
fn a_row_for_each_tag_has_its_flags_read_by_the_whole_file() {
    for (names, good, bad) in [
        ("Quality,QualityDetail", "0,192", "1,24"),
        ("Quality,QualityDetail", "133,44", "16,64"),
        ("Quality", "0", "16"),
        ("Quality", "100", "0"),
        ("Quality", "0", "2156658688"),
        ("Qualität", "Gut", "Schlecht"),
        ("Status", "OK", "Fault"),
        ("Status", "", "E"),
        ("Status", "{unackedAlarm}", "{down}"),
        ("Validity", "1", "0"),
        ("Good,Questionable", "True,False", "True,True"),
        ("Good,Questionable", "True,False", "False,False"),
    ] {
        let rows = [format!("Gas,1,{good}"), format!("Gas,2,{bad}")];
        assert_eq!(usable_in_file(&format!("tag,value,{names}"), &rows), "+ -", "{names}: {bad}");
    }
    assert_eq!(usable_in_file("tag,value,Quality", &["Gas,1,0"; 12]), ["+"; 12].join(" "));
    assert_eq!(usable_in_file("tag,value,Status", &["Gas,1,Running", "Gas,0,Fault"]), "+ +");
    let unknown: String =
        (0..12).map(|row| format!("{},flow,1,Hyvä\n", 1_760_000_000 + row)).collect();
    assert_refused(format!("time,tag,value,quality\n{unknown}"), "words such as \"Hyvä\"");
}

#[test]
fn a_flag_in_a_wide_file_is_of_its_tag_or_of_its_row() {
    for header in [
        "Gas,Gas Quality,Steam,Steam Quality",
        "Gas,Gas.Q,Steam,Steam.Q",
        "Gas,gas_status,Steam,steam_status",
        "Gas,Quality,Steam,Quality",
        "Gas,Quality,Steam,Quality.1",
        "Gas (Nm3/h),Gas (Quality),Steam [kg/h],Quality_Steam",
        "Gas,GasQualityCode,Steam,Качество_Steam",
    ] {
        for (good, bad) in [("Good", "Bad"), ("192", "0"), ("OK", "Fault"), ("0", "2147483648")] {
            let rows = [
                format!("1,{good},2,{good}"),
                format!("1,{good},2,{bad}"),
                format!(",{bad},2,{good}"),
            ];
            assert_eq!(usable_in_file(header, &rows), "++ +- -+", "{header}: {bad}");
        }
    }
    assert_eq!(usable_in_file("Quality,Gas,Quality,Steam", &["Good,1,Bad,2"]), "+-");
    assert_eq!(usable_in_file("Gas,Steam,Gas Quality,Steam Quality", &["1,2,Bad,Good"]), "-+");
    assert_eq!(
        usable_in_file("Status,Gas,Steam", &["{ok},1,2", "{stale},1,2", "{fault},,2"]),
        "++ -- -"
    );
    assert_eq!(usable_in_file("Gas,Steam", &["1 Nm3/h {ok},2 {down}"]), "+-");
}

#[test]
fn a_machine_s_state_and_a_measured_quality_spoil_no_value() {
    for (name, cells) in [
        ("Status", ["Running", "Stopped", "Fault"]),
        ("Status", ["0", "1", "2"]),
        ("Status", ["true", "false", "true"]),
        ("Burner Status", ["OK", "Bad", "Fault"]),
        ("Gas Status", ["0", "1", "1"]),
        ("Gas Status", ["Open", "Closed", "Fault"]),
        ("Steam Quality", ["0.98", "1", "0"]),
        ("Steam Quality", ["98", "100", "64"]),
        ("Quality", ["Grade A", "Grade B", "Reject"]),
        ("Q", ["190", "12", "0"]),
    ] {
        let rows = cells.map(|cell| format!("1,2,{cell}"));
        let found = usable_in_file(&format!("Gas,Steam,{name}"), &rows);
        assert_eq!(found, "++ ++ ++", "{name}: {cells:?}");
    }
    let group = boiler(r#""fuelFlow": {"from": "Gas"}, "steamFlow": {"from": "Quality"}"#);
    assert_eq!(
        values_for(&group, "time,Gas,Quality\n1760000000,1,192\n1760000001,1,0"),
        ["Gas=1 Quality=192", "Gas=1 Quality=0"]
    );
    assert_eq!(usable(&read_lines(&group, &["b Gas=1,Quality=24"])), "+");
}

#[test]
fn a_flag_in_a_line_marks_its_values_and_splits_no_series() {
    let group = boiler(GAS_AND_STEAM);
    for (line, expected) in [
        (r#"b Gas=1,Quality="The operation succeeded. StatusGood (0x0)""#, "+"),
        (r#"b Quality="No link. StatusBadNoCommunication (0x80310000)",Gas=1"#, "-"),
        (r#"b Gas=1,Quality="Good",Steam=2,Quality="Uncertain""#, "+-"),
        (r#"b Gas=1,Steam=2,Steam_quality=24i"#, "+-"),
        ("b Gas=1,Steam=2,status=2156658688i", "--"),
        ("b Gas=1,Steam=2,quality=0i", "++"),
        ("b Gas=1,Steam=2,status=0i,burner_status=\"bad\"", "++"),
        ("b,status=Stopped Gas=1,Steam=2", "++"),
        ("b,quality=bad Gas=1,Steam=2", "--"),
    ] {
        assert_eq!(usable(&read_lines(&group, &[line])), expected, "{line}");
    }
    assert_eq!(usable(&read_lines(&group, &["b Gas=1,quality=192i", "b Gas=1,quality=0i"])), "+ -");
    let tagged = read_lines(&group, &["b,Quality=Good Gas=1", "b,Quality=Bad Gas=2"]);
    assert!(
        tagged[0].ends_with(" Gas{b}=1") && tagged[1].ends_with(r#" Gas{b}="2 (Bad)""#),
        "{tagged:?}"
    );
    let choosing = boiler(r#""fuelFlow": {"from": "Gas{status=main}"}"#);
    assert!(read_lines(&choosing, &["b,status=main Gas=1"])[0].ends_with(" Gas{b,status=main}=1"));
}

#[test]
fn a_flag_in_json_marks_its_values() {
    for (row, expected) in [
        (r#""flow": 1.5, "quality": "Bad""#, r#"flow="1.5 (Bad)" quality="Bad""#),
        (r#""quality": "Bad", "values": {"flow": null}"#, r#"quality="Bad" flow="(Bad)""#),
        (
            r#""flow": 1, "t_in": 2, "t_in.valid": false"#,
            r#"flow=1 t_in="2 (false)" t_in.valid="false""#,
        ),
        (r#""flow": 1, "t_in": 2, "status": "fault""#, r#"flow=1 t_in=2 status="fault""#),
        (
            r#""flow": 1, "batch": "A", "quality": "Bad""#,
            r#"flow="1 (Bad)" batch="A" quality="Bad""#,
        ),
        (r#""flow": 1, "quality": 64"#, "flow=1 quality=64"),
        (r#""flow": 1, "flow_quality": 64"#, r#"flow="1 (64)" flow_quality=64"#),
    ] {
        assert_eq!(read(format!("{{{row}}}")), [format!("{NOW} {expected}")]);
    }
    assert_refused(r#"{"batch": "A", "lab": "Bad"}"#, "no usable value");
}

#[test]
fn a_bad_word_within_a_machine_s_status_spoils_no_value() {
    let group = boiler(GAS_AND_STEAM);
    for (name, text, expected) in [
        ("status", "Ignition timeout", "++"),
        ("state", "No data link to BMS", "++"),
        ("status", "Comm Failure", "--"),
        ("status", "Bad Input", "--"),
        ("quality", "Scan timeout", "--"),
        ("Gas_status", "Scan timeout", "-+"),
    ] {
        let line = format!(r#"b Gas=1,Steam=2,{name}="{text}""#);
        assert_eq!(usable(&read_lines(&group, &[&line])), expected, "{line}");
        for usual in ["OK", "Good"] {
            let rows = [format!("1,2,{usual}"), format!("1,2,{text}")];
            let found = usable_in_file(&format!("Gas,Steam,{name}"), &rows);
            assert_eq!(found, format!("++ {expected}"), "{name}: {text}");
        }
    }
    for rows in [
        ["1,2,Running", "1,2,Ignition timeout", "1,2,Stopped", "1,2,Bad"],
        ["1,2,Good", "1,2,Blowdown", "1,2,Sootblowing", "1,2,Bad"],
    ] {
        assert_eq!(usable_in_file("Gas,Steam,Status", &rows), "++ ++ ++ --", "{rows:?}");
    }
}

#[test]
fn the_bad_codes_of_classic_opc_need_an_owner_or_its_good_code_and_make_0_bad() {
    for name in ["Quality", "Status"] {
        assert_eq!(usable_in_file(&format!("tag,value,{name}"), &["Gas,1,0", "Gas,2,24"]), "- -");
    }
    assert_eq!(usable_in_file("Gas,Steam,Gas Quality", &["1,2,0", "1,2,24"]), "-+ -+");
    assert_eq!(usable_in_file("Gas,Steam,Quality", &["1,2,64", "1,2,68"]), "++ ++");
    let lines = ["b Gas=1,quality=64i", "b Gas=1,quality=192i", "b Gas=1,quality=64i"];
    assert_eq!(usable(&read_lines(&boiler(GAS_AND_STEAM), &lines)), "+ + -");
}

#[test]
fn a_row_with_a_flag_for_each_of_many_values_is_read_quickly() {
    let fields: Vec<_> =
        (0..490).map(|tag| format!("T{tag}=1,T{tag}_quality={}i", [192, 0][tag % 2])).collect();
    let line = format!("b {}", fields.join(","));
    let start = std::time::Instant::now();
    let lines = read_lines(&group(), &[line.as_str(); 40]);
    assert!(start.elapsed().as_secs() < 15, "{:?}", start.elapsed());
    assert_eq!(lines[39].matches("=\"1 (0)\"").count(), 245);
}

#[test]
fn a_json_value_may_be_an_object_with_its_flag() {
    for (object, expected) in [
        (r#"{"value": 5, "quality": "Good"}"#, r#"flow=5 flow.quality="Good" t_in=2"#),
        (r#"{"Status": "Bad", "Value": 5}"#, r#"flow.Status="Bad" flow="5 (Bad)" t_in=2"#),
        (r#"{"value":5,"unit":"t/h"}"#, r#"flow="{\"value\":5,\"unit\":\"t/h\"}" t_in=2"#),
    ] {
        assert_eq!(
            read(format!(r#"{{"flow": {object}, "t_in": 2}}"#)),
            [format!("{NOW} {expected}")]
        );
    }
}
