//! Tests of line protocol, SenML, and what ThingsBoard's devices send.

use super::*;

fn lines_with(body: &str, precision: Option<&str>) -> (Vec<String>, Verdict) {
    let precision = precision.map(|name| name.parse().expect("a precision"));
    let (readings, verdict) =
        line_protocol(body.as_bytes(), &group(), precision, accepted_times()).expect("text");
    (written(readings), verdict)
}

#[test]
fn a_line_keeps_its_types_escapes_and_series() {
    let body = concat!(
        "\u{feff}# DML\r\n\r\n",
        r#"dry\ er,zone=1,unit=D\,\ 1,batch=B7 t_in=1.825e2,r\=pm=-12i,id=18446744073709551615u,on=t,note="a \"b\", c"#,
        "\nd\" 1760000000000000000\r\n",
        "dry\\ er,zone=2  t_in=NaN,flow=\"7\" 1760000000",
    );
    let (lines, verdict) = lines_with(body, None);
    let one = "{dry er,unit=D%2C 1,zone=1}";
    let expected = format!(
        r#"2025-10-09T08:53:20Z batch="B7" t_in{one}=182.5 r=pm{one}=-12 id{one}="18446744073709551615" on{one}="true" note{one}="a \"b\", c\nd" t_in{{dry er,zone=2}}="NaN" flow{{dry er,zone=2}}=7"#
    );
    assert_eq!((lines, verdict.accepted), (vec![expected], 2));
    assert_eq!(verdict.skipped[0].key, "t_in{dry er,zone=2}");
    assert_eq!(verdict.unbound.len(), 4);
}

#[test]
fn a_stated_precision_is_used() {
    for (precision, time) in
        [("h", "488880"), ("m", "29332800"), ("s", "1759968000"), ("u", "1759968000000000")]
    {
        assert_eq!(
            lines_with(&format!("d flow=1 {time}"), Some(precision)).0,
            ["2025-10-09T00:00:00Z flow{d}=1"]
        );
    }
    for (precision, cause) in [("ns", "before the year 2000"), ("h", "10 minutes ahead")] {
        assert!(
            lines_with("d flow=1 1759968000", Some(precision)).1.rejected[0].reason.contains(cause)
        );
    }
}

#[test]
fn a_bad_line_is_rejected_alone() {
    for bad in [
        "d",
        "d,zone flow=1",
        "d,zone= flow=1",
        "d flow=abc",
        "d flow=1 soon",
        "d n=\"open",
        "d flow=1,",
        "d flow=1,flow=2",
    ] {
        let body = format!("d flow=1 1760000000\n{bad}\nd flow=3,n=\"x\" 1760000002\n");
        let (lines, verdict) = lines_with(&body, None);
        assert_eq!(
            (lines.len(), verdict.rejected_count, verdict.rejected[0].line),
            (2, 1, Some(2)),
            "{bad}"
        );
    }
}

#[test]
fn a_byte_that_is_not_utf_8_rejects_only_its_line() {
    let body = b"d flow=1 1760000000\nroom,unit=\xb0C t=2 1760000001\n# \xe9\nd flow=3 1760000002";
    let (readings, verdict) = line_protocol(body, &group(), None, accepted_times()).unwrap();
    assert_eq!((readings.len(), verdict.rejected_count, verdict.rejected[0].line), (2, 1, Some(2)));
    assert!(verdict.rejected[0].reason.contains("not UTF-8") && !readings.is_file);
    let packed = line_protocol(b"\x1f\x8b\x08\x00", &group(), None, accepted_times());
    assert!(packed.err().unwrap().detail.contains("Content-Encoding: gzip"));
}

#[test]
fn senml_resolves_its_base_fields_and_keeps_its_units() {
    let pack = r#"[{"bver": 5, "bn": "d1:", "bt": 1760000000, "bu": "Cel", "colour": 1},
        {"n": "t_in", "v": 182.5}, {"n": "t_out", "t": -5.25, "bv": 70, "v": 1},
        {"n": "flow", "u": "kg/s", "bv": 0, "v": 0.5, "bs": 100, "s": 2}, {"n": "batch", "vs": "B7"},
        {"bn": "", "bt": 0, "n": "door", "u": "", "vb": true}, {"n": "flow", "t": -60, "v": null, "u": "kg/s"}]"#;
    let (lines, verdict) = decoded(pack);
    let expected = [
        "2025-10-09T08:53:14.75Z d1:t_out{senml=Cel}=71",
        r#"2025-10-09T08:53:20Z d1:t_in{senml=Cel}=182.5 d1:flow{senml=kg/s}=0.5 d1:flow{senml=kg/s*s}=102 batch="B7""#,
        r#"2026-01-01T00:00:00Z door{senml=}="true""#,
    ];
    assert_eq!(
        (lines, verdict.accepted, verdict.rejected[0].index),
        (expected.map(String::from).into(), 3, 6)
    );
    assert_eq!(verdict.unbound, ["d1:t_out{senml=Cel}", "door{senml=}"]);
    assert_eq!(
        read(r#"[{"n": "flow", "t": -60, "v": 1}]"#),
        ["2025-12-31T23:59:00Z flow{senml=}=1"]
    );
}

#[test]
fn senml_with_secondary_units_is_read() {
    let pack = r#"[{"bver": 26, "n": "meter", "u": "kWh", "v": 1}]"#;
    assert_eq!(read(pack), [format!("{NOW} meter{{senml=kWh}}=1")]);
    assert_refused(pack.replace("26", "42"), "version 42");
}

#[test]
fn senml_that_cannot_be_understood_is_refused() {
    assert_refused(r#"[{"n": "a", "v": 1, "scale_": 2}]"#, "must be understood");
    assert_refused(r#"[{"bver": 11, "n": "a", "v": 1}]"#, "version 11");
    assert_refused(r#"[{"bver": 5, "n": "a", "v": 1}, {"bver": 10}]"#, "different versions");
    assert_refused(r#"{"n": "a", "v": 1}"#, "in an array");
    assert_refused(r#"[{"n": "a b", "v": 1}]"#, "not a SenML name");
    assert_refused(r#"[{"n": "a", "v": 1, "vs": "x"}]"#, "one of v, vs");
    assert_eq!(read(r#"[{"n": "pump", "flow": 1}]"#), [format!("{NOW} n=\"pump\" flow=1")]);
}

#[test]
fn keys_without_quotes_are_read() {
    let body = "[{ts: 1760000000000, values: {flow:25, inflow : nan, TT-204:1, газ: \"a:{b,c:\"}}]";
    assert_eq!(read(body), [r#"2025-10-09T08:53:20Z flow=25 TT-204=1 газ="a:{b,c:""#]);
}

fn name() -> impl Strategy<Value = String> {
    let piece = prop::sample::select(vec!["a", "é", " ", ",", "=", "\"", "{", "}", "#", "7"]);
    prop::collection::vec(piece, 0..6).prop_map(|pieces| format!("n{}", pieces.concat()))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_point_arrives_exactly_whatever_its_names(tag in name(), field in name(), text in name(), number in any::<f64>()) {
        let escaped = |name: &str| name.replace(',', "\\,").replace(' ', "\\ ").replace('=', "\\=");
        let line = format!("d,k={} {}={number:?},s=\"{}\\\\\" 1760000000", escaped(&tag), escaped(&field), text.replace('"', "\\\""));
        let series = format!("{{d,k={}}}", contracts::escape_label(&tag));
        let expected = format!("2025-10-09T08:53:20Z {field}{series}={number} s{series}={:?}", text + "\\");
        prop_assert_eq!(lines_with(&line, None).0, [expected]);
    }

    #[test]
    fn no_line_or_pack_gives_a_panic(pieces in prop::collection::vec(prop::sample::select(vec![
        "d", " ", ",", "=", "\\", "\"", "\n", "\r", "é", "\u{a0}", "1i", "1e308", "-9223372036854775808", "d f=1", "#",
        "\"n\":\"a\",", "\"v\":1e308,", "\"bv\":1e308,", "\"t\":-1e308,", "\"bt\":1e308,", "\"s\":[],", "\"u\":1,", "x:1,",
    ]), 0..12)) {
        let (lines, verdict) = lines_with(&pieces.concat(), Some("h"));
        prop_assert!(lines.len() <= verdict.accepted);
        if let Ok((lines, verdict)) = read_with(format!("[{{{}\"bn\":\"b\"}}]", pieces.concat()), Hints::default()) {
            prop_assert_eq!(lines.len(), verdict.accepted);
        }
    }
}

#[test]
fn what_influxdb_and_thingsboard_accept_is_accepted() {
    let (lines, verdict) = lines_with("d flow=1\nd flow=2\nd t_in=NaN\nd alarm=\"None\"", None);
    assert_eq!(
        (lines, verdict.rejected_count),
        (vec![format!("{NOW} flow{{d}}=2 t_in{{d}}=\"NaN\" alarm{{d}}=\"None\"")], 0)
    );
    for (body, values) in [
        ("{'flow': 25, 'time': 12345}", "flow=25 time=12345"),
        (r#"{"n": "pump", "v": 3}"#, r#"n="pump" v=3"#),
    ] {
        assert_eq!(
            written(thingsboard(body.as_bytes(), &group(), accepted_times()).unwrap().0),
            [format!("{NOW} {values}")]
        );
    }
    assert_eq!(read(r#"{"bt": 3.7, "temp": 20}"#), [format!("{NOW} bt=3.7 temp=20")]);
}
