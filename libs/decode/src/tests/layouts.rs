//! Tests of where a file has its times, and of what its layout says about its values.

use super::*;

fn gas_and_steam(file: impl AsRef<[u8]>) -> Result<Vec<String>, String> {
    read_for(&boiler(GAS_AND_STEAM), file)
}

#[test]
fn a_time_is_put_together_from_its_columns() {
    for (names, cells) in [
        ("Year;Month;Day;Time", "2025;7;13;14:00"),
        ("Year;Month;Day;Hour", "2025.0;7.0;13.0;14.0"),
        ("Tag;Monat;Jahr;Stunde;Minute", "13;Juli;2025;14;0"),
        ("Год;Месяц;День;Час", "2025;07;13;14"),
        ("Año;Mes;Día;Hora", "25;7;13;2:00 PM"),
        ("YYYY;MM;DD;hh;mm;ss", "2025;07;13;14;00;00"),
        ("Date;Hour", "13.07.2025;14"),
        ("Date;Hour (UTC)", "2025-07-13;12"),
        ("Datum;Uhrzeit", "13.07.2025;13:00 MEZ"),
    ] {
        let lines = gas_and_steam(format!("{names};Gas\n{cells};1\n"));
        assert_eq!(lines.unwrap(), ["2025-07-13T12:00:00Z Gas=1"], "{names}");
    }
    let long = "Jahr;Monat;Tag;Stunde;Minute;Variable;Wert\n2025;7;13;14;30;Gas;1\n";
    assert_eq!(gas_and_steam(long).unwrap(), ["2025-07-13T12:30:00Z Gas=1"]);
}

#[test]
fn the_hour_24_is_the_next_midnight() {
    for (names, cells) in [
        ("Time", "31.07.2025 24:00"),
        ("Time", "2025-07-31T24:00:00.000+02:00"),
        ("Date;Time", "7/31/2025;24:00:00"),
        ("Date;Hour", "2025-07-31;24"),
        ("Year;Month;Day;Hour", "2025;7;31;24"),
    ] {
        let lines = gas_and_steam(format!("{names};Gas\n{cells};1\n"));
        assert_eq!(lines.unwrap(), ["2025-07-31T22:00:00Z Gas=1"], "{cells}");
    }
}

#[test]
fn a_zone_s_short_name_tells_the_hour_that_occurs_twice() {
    let file = "time,flow\n02-Nov-2025 1:30 AM CST,2\n02-Nov-2025 1:30 AM CDT,1\n";
    assert_refused(file, "CST is not a name of the group's timeZone");
    let hints = |zone: &str| Hints { time_zone: Some(zone.into()), ..Hints::default() };
    let (lines, _) = read_with(file, hints("America/Chicago")).unwrap();
    assert_eq!(lines, ["2025-11-02T06:30:00Z flow=1", "2025-11-02T07:30:00Z flow=2"]);
    for body in ["time,flow\n2025-07-13 21:00,1", r#"{"time": "2025-07-13 21:00", "flow": 1}"#] {
        assert_eq!(
            read_with(body, hints("Asia/Tokyo")).unwrap().0,
            ["2025-07-13T12:00:00Z flow=1"]
        );
        assert!(read_with(body, hints("Tokio")).unwrap_err().starts_with("timeZone: unknown"));
    }
}

#[test]
fn a_header_tells_which_end_of_its_period_a_time_is() {
    for (names, cells, sampling) in [
        ("Hour Ending", "2025-07-13 14:00", "meanEnding"),
        ("IntervalEnd (UTC)", "2025-07-13 12:00", "meanEnding"),
        ("Time (end of period)", "2025-07-13 14:00", "meanEnding"),
        ("Hour Ending", "45851,583333", "meanEnding"),
        ("Billing Period End", "2025-07-13 14:00", "meanEnding"),
        ("Date/Time (15 min ending)", "2025-07-13 14:00", "meanEnding"),
        ("Date;Time (Hour Ending)", "2025-07-13;HE14", "meanEnding"),
        ("Ende", "13.07.2025 14:00", "meanEnding"),
        ("Date;HE", "7/13/2025;14", "meanEnding"),
        ("Datum;bis", "13.07.2025;14:00", "meanEnding"),
        ("Year;Month;Day;Hour Ending", "2025;7;13;14", "meanEnding"),
        ("Hour Beginning", "2025-07-13 14:00", "mean"),
        ("End Time;Start Time", "2025-07-13 15:00;2025-07-13 14:00", "mean"),
        ("Datum;von;bis", "13.07.2025;14:00;14:15", "mean"),
    ] {
        let line = &gas_and_steam(format!("{names};Gas\n{cells};1\n")).unwrap()[0];
        let value = format!(" Gas{{statedSampling={sampling}}}=1");
        assert!(line.starts_with(NOON) && line.ends_with(&value), "{names}: {line}");
    }
    for names in ["Time;Batch End", "Time;End Time"] {
        let line = &gas_and_steam(format!("{names};Gas\n2025-07-13 14:00;2025-07-13 18:00;1\n"))
            .unwrap()[0];
        assert!(line.starts_with(NOON) && line.ends_with(" Gas=1"), "{line}");
    }
    let (lines, verdict) = decoded("Period End,batch,flow,rpm\n2025-07-13 14:00,A,1,2");
    assert!(lines[0].ends_with(
        r#"batch="A" flow{statedSampling=meanEnding}=1 rpm{statedSampling=meanEnding}=2"#
    ));
    assert_eq!(verdict.unbound, ["rpm"]);
}

#[test]
fn each_tag_may_have_times_of_its_own() {
    let expected = [
        "2025-07-13T12:00:00Z Gas=1",
        "2025-07-13T12:00:05Z Steam=2",
        "2025-07-13T12:01:00Z Gas=3",
    ];
    for header in [
        "Gas Time;Gas;Steam Time;Steam",
        "Time;Gas;Time;Steam",
        "Zeit1;Gas;Zeit2;Steam",
        "Time;Gas;Steam Timestamp;Steam",
        ";Gas;;Steam",
    ] {
        let rows = "13.07.2025 14:00:00;1;13.07.2025 14:00:05;2\n13.07.2025 14:01:00;3\n";
        assert_eq!(gas_and_steam(format!("{header}\n{rows}")).unwrap(), expected, "{header}");
    }
    for file in [
        "Time;AM/PM;Gas;Time;AM/PM;Steam\n13.07.2025 2:00:00;PM;1;13.07.2025 2:00:05;PM;2\n13.07.2025 2:01:00;PM;3;;;\n",
        "Gas;Time;Steam;Time\n1;1752408000;2;1752408005\n3;1752408060;;\n",
        "Date;Time;Gas;Date;Time;Steam\n13.07.2025;14:00:00;1;13.07.2025;14:00:05;2\n13.07.2025;14:01:00;3;;;\n",
    ] {
        assert_eq!(gas_and_steam(file).unwrap(), expected, "{file}");
    }
}

#[test]
fn a_row_may_end_early_unless_the_file_was_cut_off_in_it() {
    let file = "time,Gas,Steam,Note\n1760000000,1,2\n1760000001,3\n1760000002,4,5";
    assert_eq!(
        values_for(&boiler(GAS_AND_STEAM), file),
        ["Gas=1 Steam=2", "Gas=3", "Gas=4 Steam=5"]
    );
    let (lines, verdict) = decoded("time,flow,t_in\n1760000000,570,190\n1760000001,5");
    assert_eq!(
        (lines.len(), &*verdict.rejected[0].reason),
        (1, "the row has 2 cells and the header 3")
    );
}

#[test]
fn csv_without_times_must_be_one_reading_with_nothing_like_a_time() {
    for body in ["flow,t_in\n1,2\n", "tag,value\nflow,1\nt_in,2\n"] {
        assert_eq!(read(body), [format!("{NOW} flow=1 t_in=2")]);
    }
    assert_eq!(read("flow,uptime\n1,1760000000\n"), [format!("{NOW} flow=1 uptime=1760000000")]);
    assert_refused("flow,t\n1,1760000000\n", "\"t\" does not give a whole time");
    assert_refused("flow,t_in\n1,2\n3,4\n", "line 3 starts a second reading");
    assert_refused("Year,Week,flow\n2025,28,1\n", "\"Year\" does not give a whole time");
    assert_refused("Logged,flow\n14:00,1\n", "\"Logged\" does not give a whole time");
    assert_refused(
        "Year,Month,Day,Shift,flow\n2025,7,13,1,1\n2025,7,13,2,1\n",
        "no column has the time of day",
    );
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write(0, 0, "flow").unwrap().write(1, 0, 1).unwrap();
    assert_refused(workbook.save_to_buffer().unwrap(), "needs a column of times");
}

#[test]
fn a_file_says_which_bound_keys_it_lacks_and_is_refused_without_any() {
    for file in [
        "time,Erdgas,Dampf\n1760000000,1,2\n",
        "time,tag,value\n1760000000,Erdgas,1\n1760000000,Dampf,2\n",
    ] {
        let refusal = gas_and_steam(file).unwrap_err();
        assert!(
            refusal.contains(r#"binds "Gas", "Steam", and the file has "Erdgas", "Dampf""#),
            "{refusal}"
        );
        assert_eq!(values_for(&boiler(""), file), ["Erdgas=1 Dampf=2"]);
        assert_eq!(preview_for(GAS_AND_STEAM, file).1.absent, ["Gas", "Steam"]);
    }
    let absent = |body| decoded(body).1.absent;
    assert_eq!(absent("time,flow (t/h),o2\n1760000000,1,2"), ["t_in", "lab"]);
    assert!(absent(r#"{"flow": 1}"#).is_empty());
    let group = boiler(
        r#""fuelFlow": {"from": "FT-1", "alternatives": [{"from": "Gas"}]}, "steamFlow": {"from": "FT-2"}"#,
    );
    let (_, verdict) =
        decode_body(b"time,Gas\n1760000000,1", &group, &Hints::default(), accepted_times())
            .unwrap();
    assert_eq!(verdict.absent, ["FT-2"]);
}

/// Whether Gas and Steam are labelled as logged on change, if `is_logged` tells for a tag and a
/// minute whether a value was logged, and each value is new.
fn on_change_when(is_logged: impl Fn(usize, i64) -> bool) -> [bool; 2] {
    labelled_on_change(|tag, minute| is_logged(tag, minute).then_some(minute))
}

/// The same for the values that `value` gives. A row for each tag and a column for each must agree.
fn labelled_on_change(value: impl Fn(usize, i64) -> Option<i64>) -> [bool; 2] {
    let mut long = "time,tag,value\n".to_owned();
    let mut wide = "time,Gas,Steam\n".to_owned();
    for minute in 0..600 {
        let time = 1_760_000_000 + 60 * minute;
        let cells =
            [0, 1].map(|tag| value(tag, minute).map_or(String::new(), |value| value.to_string()));
        for (tag, cell) in ["Gas", "Steam"].iter().zip(&cells).filter(|(_, cell)| !cell.is_empty())
        {
            long += &format!("{time},{tag},{cell}\n");
        }
        if cells.iter().any(|cell| !cell.is_empty()) {
            wide += &format!("{time},{}\n", cells.join(","));
        }
    }
    let [of_long, of_wide] = [long, wide].map(|file| {
        let text = gas_and_steam(file).unwrap().concat();
        ["Gas", "Steam"].map(|tag| text.contains(&format!("{tag}{{statedSampling=onChange}}")))
    });
    assert_eq!(of_long, of_wide);
    of_long
}

#[test]
fn only_a_file_logged_by_exception_is_labelled_so() {
    // True about once in `among`, with no pattern.
    let by_chance = |tag: usize, minute: i64, among: u64| {
        let mixed = (minute as u64 * 2 + tag as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40).is_multiple_of(among)
    };
    assert_eq!(on_change_when(|tag, minute| by_chance(tag, minute, 6)), [true; 2]);
    let with_setpoint =
        |tag, minute| if tag == 0 { by_chance(0, minute, 6) } else { minute % 400 == 0 };
    assert_eq!(on_change_when(with_setpoint), [true; 2]);

    let with_gaps = |tag, minute| !by_chance(tag, minute, 8) && !(200..300).contains(&minute);
    assert_eq!(on_change_when(with_gaps), [false; 2]);
    let at_two_paces = |tag, minute: i64| minute % 5 == 0 || tag == 0;
    assert_eq!(on_change_when(at_two_paces), [false; 2]);
    let read_together = |_, minute| by_chance(0, minute, 6).then_some(minute);
    assert_eq!(labelled_on_change(read_together), [false; 2]);
    let repeating = |tag, minute| by_chance(tag, minute, 6).then_some(minute / 60);
    assert_eq!(labelled_on_change(repeating), [false; 2]);
}

#[test]
fn a_time_of_something_else_is_given_to_no_value() {
    for names in [
        "Source Timestamp,Device,Server Timestamp",
        "Sample Time,Lot,Batch Time",
        "Sample Time,batch,Batch Time",
    ] {
        let rows =
            "2025-07-13 14:00,A,2025-07-13 06:00,1,2\n2025-07-13 14:01,A,2025-07-13 06:00,3,4";
        let lines = gas_and_steam(format!("{names},Gas,Steam\n{rows}\n")).unwrap();
        assert_eq!(lines.len(), 2, "{lines:?}");
        assert!(lines[0].starts_with(NOON) && lines[0].ends_with("Gas=1 Steam=2"));
        assert!(
            lines[1].starts_with("2025-07-13T12:01:00Z") && lines[1].ends_with("Gas=3 Steam=4")
        );
    }
    let between = "Event Time,Gas,Batch Time,Steam\n2025-07-13 14:00,1,2025-07-13 06:00,2\n";
    assert!(gas_and_steam(between).unwrap_err().contains("column 3 has a time of its own"));
}

#[test]
fn minutes_and_the_half_of_the_day_are_read_from_their_columns() {
    for (names, cells, time) in [
        ("Date,Hour,Mins", "2025-07-13,14,15", "13T12:15"),
        ("Year,Month,Day,Min,Hour", "2025,7,13,15,14", "13T12:15"),
        ("Date,Hour,Minute,AM/PM", "2025-07-13,1,15,PM", "13T11:15"),
        ("Date,Hour,Minute,AM/PM", "2025-07-13,12,15,PM", "13T10:15"),
        ("Date,Hour,AM/PM", "2025-07-13,12,a.m.", "12T22:00"),
        ("Date,Time,AMPM", "2025-07-13,1:15,pm", "13T11:15"),
        ("Time,AM/PM", "2025-07-13 1:15,PM", "13T11:15"),
        ("Date,Time,Shift", "2025-07-13,12:15,AM", "13T10:15"),
        ("Date,Hour,Min,Max", "2025-07-13,14,15,20", "13T12:00"),
    ] {
        let line = &gas_and_steam(format!("{names},Gas\n{cells},1\n")).unwrap()[0];
        assert!(line.starts_with(&format!("2025-07-{time}:00Z")), "{names}: {line}");
    }
    assert_refused("Date,Hour,AM/PM,flow\n2025-07-13,14,AM,1\n", "is not a time of day");
}

#[test]
fn an_hour_may_repeat_only_when_the_clocks_go_back_or_for_another_tag() {
    for (names, hour) in [
        ("Date;Hour Ending;Interval", "14"),
        ("Date;Hour Ending;Interval", "14:00"),
        ("Datum;Stunde;Viertelstunde", "14"),
    ] {
        let file = format!("{names};Gas\n13.07.2025;{hour};1;5\n13.07.2025;{hour};2;6\n");
        let refusal = gas_and_steam(file).unwrap_err();
        assert!(refusal.contains("line 3 repeats the date and hour"), "{refusal}");
    }
    let rows = [0, 1, 2, 2, 3, 4].map(|hour| format!("26.10.2025,{hour},1\n")).concat();
    assert_eq!(gas_and_steam(format!("Date,Hour,Gas\n{rows}")).unwrap().len(), 6);
    let long = "Date,Hour,Tag,Value\n2025-07-13,14,Gas,1\n2025-07-13,14,Steam,2\n";
    assert_eq!(gas_and_steam(long).unwrap(), ["2025-07-13T12:00:00Z Gas=1 Steam=2"]);
}

#[test]
fn a_day_s_hours_of_operation_are_not_its_time() {
    for name in ["Std", "Часы", "H (%)"] {
        let file = format!("Date,Gas,{name}\n2025-07-13,1,18\n2025-07-14,2,24\n");
        let expected = [
            format!("2025-07-12T22:00:00Z Gas=1 {name}=18"),
            format!("2025-07-13T22:00:00Z Gas=2 {name}=24"),
        ];
        assert_eq!(gas_and_steam(file).unwrap(), expected);
    }
    let hourly = gas_and_steam("Date,Gas,Std\n2025-07-13,1,14\n2025-07-13,2,15\n").unwrap();
    assert_eq!(hourly, ["2025-07-13T12:00:00Z Gas=1", "2025-07-13T13:00:00Z Gas=2"]);
}

#[test]
fn rows_at_irregular_times_state_their_longest_usual_pause() {
    let longest_minutes = |steps: &[i64]| {
        let mut time = 1_760_000_000;
        let rows = steps.iter().map(|minutes| {
            time += 60 * minutes;
            format!("{time},{time},1\n")
        });
        let text =
            gas_and_steam(format!("time,Gas,Steam\n{}", String::from_iter(rows))).unwrap().concat();
        let (_, rest) = text.split_once("Gas{statedSampling=onChange,statedMaxAge=")?;
        Some(rest.split_once('}')?.0.parse::<u32>().unwrap() / 60)
    };
    let usual = [1, 7, 2, 12, 3, 1, 20, 5, 2, 35, 4, 9].repeat(3);
    assert_eq!(longest_minutes(&usual), Some(35));
    assert_eq!(longest_minutes(&[&usual[..], &[90, 240, 600], &usual].concat()), Some(35));
    let rounds = [60, 170, 95, 130, 75, 180, 110, 500].repeat(4);
    assert_eq!(longest_minutes(&rounds), Some(181));
    assert_eq!(longest_minutes(&[15, 15, 15, 30, 15, 15, 120].repeat(4)), None);
}
