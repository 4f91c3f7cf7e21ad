//! Tests of the layouts and spellings that historians, PLCs and databases export.

use super::*;

#[test]
fn a_time_is_read_in_each_usual_spelling() {
    for time in [
        "2025-07-13 15:00:00 +03:00",
        "2025-07-13 07:00:00.000 -0500",
        "2025-07-13 12:00:00 GMT",
        "13.07.2025 12:00:00 UTC",
        "7/13/2025 3:00:00 PM +03:00",
        "13.07.2025 14:00:00,000",
        "13.07.2025 14.00.00",
        "13. 7. 2025 14:00",
        "7/13/2025 2:00:00 p.m.",
        "7/13/2025 2:00\u{202f}PM",
        "Jul 13, 2025 2:00:00 PM",
        "13. Juli 2025 14:00",
        "13 июля 2025 14:00",
        "13-Jul-2025 2:00:00 PM CEST",
        "13.07.2025 14:00 MESZ",
        "13.07.2025\u{a0}14:00\u{a0}CEST",
        "13.07.2025 13:00 MEZ",
        "13.07.2025 15:00:00 МСК",
        "2025-07-13 08:00 (EDT)",
        "2025-07-13 07:00:00 -0500 CDT",
        "Sun Jul 13 14:00:00 CEST 2025",
        "2025-07-13-14:00:00",
        "20250713T140000",
        "20250713140000",
        "45851,583333",
    ] {
        assert_eq!(read(format!("Zeit;flow\n{time};1\n")), [format!("{NOON} flow=1")], "{time}");
    }
    assert_eq!(read("time,flow\n2025-07-12 24:00,1"), ["2025-07-12T22:00:00Z flow=1"]);
    assert_refused("Date/Time;flow\n13. Heuet 2025;1\n", "not a time in a known form");
    for row in [
        r#""datetime": 1752408000"#,
        r#""date": "2025-07-13", "time": "14:00""#,
        r#""created_at": "2025-07-13T12:00:00Z""#,
    ] {
        assert!(read(format!("{{{row}, \"flow\": 1}}"))[0].starts_with(NOON), "{row}");
    }
}

#[test]
fn a_file_is_read_in_each_usual_layout() {
    let preamble: String = (0..60).map(|line| format!("Setting {line}: on\n")).collect();
    for file in [
        "Name,Timestamp,Value\nflow,2025-07-13 14:00,570\n",
        "\"VarName\";\"TimeString\";\"VarValue\";\"Validity\"\n\"flow\";\"13.07.2025 14:00:00\";570;1\n",
        "entity_id,state,last_changed\nflow,570,2025-07-13T12:00:00.000Z\n",
        "DateTime,TagName,Value,Quality,OPCQuality\n2025-07-13 14:00,flow,570,0,192.0\n",
        "Series;Time;Value\nflow;2025-07-13T14:00:00+02:00;570\n",
        "Zeit;Variable;Wert;Qualität\n13.07.2025 14:00;flow;570;Gut\n",
        "Дата;Время;Тег;Значение;Качество\n13.07.2025;14:00;flow;570;Хорошее\n",
        "Aika;Positio;Arvo\n13.07.2025 14:00;flow;570\n",
        "Name,Path,Timestamp,Value,Unit\nGas flow,flow,2025-07-13 14:00,570,Boiler 1\n",
        "Время (МСК);flow\n13.07.2025 15:00;570\n",
        "Date,Time,flow\n7/13/2025 0:00,14:00:00,570\n",
        "Time (America/Chicago),flow\n2025-07-13 07:00,570\n",
        "Time (CET),flow\n2025-07-13 14:00,570\n",
        "Date outcome,flow\n2025-07-13 14:00,570\n",
        "13.07.2025\ntime|flow\n2025-07-13 14:00|570\n",
        "[Data]\n\"time\", \"flow\"\n\"2025-07-13 14:00\", \"570 kg/h\"\n",
        &format!("{preamble}time,flow\n2025-07-13 14:00,570\n"),
    ] {
        assert_eq!(read(file), [format!("{NOON} flow=570")], "{file}");
    }
    assert_eq!(
        read("Date Time,Time,flow,Note,Note\n2025-07-13 14:00,0,1,12E3,b\n"),
        [format!(r#"{NOON} Time=0 flow=1 Note="12E3" Note (column 5)="b""#)]
    );
}

#[test]
fn an_ambiguity_in_a_file_is_named_in_the_refusal() {
    assert_refused(
        "Time (CST),flow\n2025-07-13 07:00,570\n",
        "CST is not a name of the group's timeZone",
    );
    assert_refused(
        "time,flow,Calibration time,t_in\n2025-07-13 14:00,570,2025-07-13 15:00,190\n",
        "column 3 has a time of its own",
    );
    assert_refused(
        "time,tag,value,quality\n1760000000,flow,1,0\n1760000001,flow,1,1\n",
        "write Good and Bad",
    );
    assert_refused(r##"{"batch": "A", "lab": "#N/A"}"##, "no usable value");
    assert_refused(b"\xd0\xcf\x11\xe0\xa1", "save it as plain XLSX");
    assert_refused("dryer flow=1\n", "line protocol to /write");
    let many: String = (0..1200).map(|tag| format!("1760000000,t{tag},1\n")).collect();
    assert_refused(format!("time,tag,value\n{many}"), "over 1000 keys");

    let (_, verdict) = decoded("time,flow\r1760000000,1\r1760000000,2\rsoon,3\r");
    assert_eq!(
        (verdict.skipped[0].reason.as_str(), verdict.rejected[0].line),
        ("a later row of the same time replaced it", Some(4))
    );
}

#[test]
fn the_repeated_hour_is_resolved_despite_stray_rows_and_not_confused_with_a_duplicate() {
    let clock =
        ["01:00", "01:20", "01:40", "02:00", "02:20", "02:40", "02:00", "02:20", "02:40", "03:00"];
    let of_tag = |tag: &str| clock.map(|time| format!("{tag},2025-10-26 {time},1\n")).concat();
    assert_eq!(read(format!("tag,time,value\n{}{}", of_tag("flow"), of_tag("t_in"))).len(), 10);
    let swapped = [&["00:00", "00:20", "00:10", "00:30", "00:40", "00:50"], &clock[..]].concat();
    let swapped = Vec::from_iter(swapped.iter().map(|time| format!("2025-10-26 {time}")));
    assert_eq!(times(&swapped).0.len(), 16);
    let dead = "time,flow\n2025-10-26 01:00,1\n2025-10-26 02:00,Bad\n2025-10-26 02:00,3\n2025-10-26 03:00,4\n";
    assert_eq!(decoded(dead).0[2], "2025-10-26T01:00:00Z flow=3");

    let repeated = ["2025-10-26 01:50", "2025-10-26 02:10", "2025-10-26 02:10", "2025-10-26 02:20"];
    assert_eq!(times(&repeated).1.rejected_count, 3);
    let by_tag = "tag,time,value\nflow,2025-10-26 01:30,1\nflow,2025-10-26 02:10,1\nt_in,2025-10-26 02:05,1\nt_in,2025-10-26 02:40,1\n";
    assert_eq!(decoded(by_tag).1.rejected_count, 3);
}

#[test]
fn a_workbook_s_codes_percentages_and_notes_read_as_they_are_shown() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let notes = workbook.add_worksheet();
    notes.write_row(0, 0, ["Tag", "Unit"]).unwrap().write_row(1, 0, ["flow", "kg/h"]).unwrap();
    let sheet =
        workbook.add_worksheet().write_row(0, 0, ["time", "tag", "value", "quality"]).unwrap();
    for (row, tag, format) in [(1, "o2", "0.0%"), (2, "lab", "0.0\"%\"")] {
        sheet.write_row(row, 0, [NOON, tag]).unwrap().write(row, 3, 192).unwrap();
        let format = rust_xlsxwriter::Format::new().set_num_format(format);
        sheet.write_with_format(row, 2, 0.035, &format).unwrap();
    }
    assert_eq!(read(workbook.save_to_buffer().unwrap()), [format!("{NOON} o2=3.5 lab=0.035")]);
}

#[test]
fn no_other_column_passes_for_the_time_the_header_or_the_tag() {
    let tag_list = "TT-200,2025-07-01 00:00,0,100\n".repeat(20);
    for file in [
        "time,tag,state,flow\n2025-07-13 14:00,Boiler1,running,570",
        "ts,date,flow\n1752408000,2025-07-13,570",
        "serial,ts,flow\n1234567890,1752408000,570",
        "serial,when,flow\n1234567890,2025-07-13T12:00:00Z,570",
        "lot,Timestamp (UTC),flow\n2025-06-30,2025-07-13 12:00,570",
        "flow,time_ms\n570,1752408000000",
        "time,flow,10-20-30\n2025-07-13 14:00,570,1",
        "Date,ShiftStart,Time,flow\n13.07.2025,06:00,14:00,570",
        r#"{"@timestamp": "2025-07-13T12:00:00Z", "created_at": "2020-01-01T00:00:00Z", "date": "2025-07-13", "flow": 570}"#,
        &format!("{tag_list}time,flow\n2025-07-13 14:00,570"),
    ] {
        let line = &read(file)[0];
        assert!(line.starts_with(NOON) && line.contains("flow=570"), "{file}: {line}");
    }
    assert!(
        read("time,flow,duration\n2025-07-13 00:00:00,1,00:05:00")[0]
            .starts_with("2025-07-12T22:00:00Z")
    );
}

#[test]
fn a_header_is_found_quickly_below_titles_that_start_with_a_bound_key() {
    let title: String = (0..100).map(|cell| format!("flow_a_b_c_d_e_f_g_h_{cell},")).collect();
    let file = format!("{title}\n").repeat(100) + "time,flow (t/h)\n2025-07-13 14:00,1\n";
    let start = std::time::Instant::now();
    assert_eq!(read(file), [format!("{NOON} flow{{statedUnit=t/h}}=1")]);
    assert!(start.elapsed().as_secs() < 15, "{:?}", start.elapsed());
}

#[test]
fn a_replaced_value_is_listed_apart_from_an_empty_one() {
    let (_, verdict) = decoded("time,flow,o2\n1760000000,1,3\n1760000060,,3\n1760000000,2,3\n");
    let listed = verdict.skipped.iter().map(|one| (one.count, one.reason.contains("replaced")));
    assert_eq!(Vec::from_iter(listed), [(1, false), (1, true)]);
}
