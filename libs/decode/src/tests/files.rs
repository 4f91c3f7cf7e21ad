//! Tests that a file read in chunks gives what one request with all of it gives.

use std::io::Write;

use super::*;

/// The readings in time order, the verdict, and how many chunks they came in.
pub fn read_file_for(
    group: &GroupContext,
    bytes: &[u8],
) -> Result<(Vec<String>, Verdict, usize), String> {
    let mut file = tempfile::tempfile().expect("a file");
    file.write_all(bytes).expect("room");
    let file = ReadingsFile::survey(file, group, &Hints::default(), accepted_times())
        .map_err(|problem| problem.detail)?;
    let mut chunks = Vec::new();
    let verdict = file.read(|readings, _| {
        chunks.push(written(readings));
        Ok(())
    });
    let mut lines = chunks.concat();
    lines.sort();
    Ok((lines, verdict.map_err(|problem| problem.detail)?, chunks.len()))
}

fn read_file(bytes: &[u8]) -> Result<(Vec<String>, Verdict, usize), String> {
    read_file_for(&group(), bytes)
}

#[track_caller]
fn assert_same_as_a_request(bytes: &[u8], readings: usize) -> Verdict {
    let (lines, verdict, chunks) = read_file(bytes).expect("a file");
    let (mut whole, of_whole) = read_with(bytes, Hints::default()).expect("a body");
    whole.sort();
    assert!(chunks > 1 && lines == whole, "{chunks} chunks");
    assert_eq!((lines.len(), format!("{verdict:?}")), (readings, format!("{of_whole:?}")));
    verdict
}

#[test]
fn the_last_row_can_tell_the_date_order_and_the_decimal_mark() {
    let row = |second: usize| {
        let clock = format!("{}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60);
        format!("01/02/2025 {clock};1,250;\"é\r\n;\"\r\n")
    };
    let rows: String = (0..12_000).map(row).collect();
    let text = format!(
        "\u{feff}Dryer 2\r\n\r\ntime;flow;note\r\n{rows}\r\nsoon;1;\r\n13/02/2025 0:00;1,5;\r\n"
    );
    let verdict = assert_same_as_a_request(&utf_16(&text), 12_001);
    assert_eq!(verdict.rejected[0].line, Some(24_005));
    assert!(
        read_file(text.as_bytes()).unwrap().0[0].starts_with("2025-01-31T23:00:00Z flow=1.25 ")
    );
}

/// Berlin's clock so many seconds after 01:00 in the night when it goes back.
fn local(second: i64) -> jiff::civil::DateTime {
    let start = jiff::civil::date(2025, 10, 26).at(1, 0, 0, 0).in_tz("Europe/Berlin");
    (start.expect("a zone") + jiff::SignedDuration::from_secs(second)).datetime()
}

#[test]
fn an_hour_that_occurs_twice_is_not_cut_in_two() {
    let row = |second| format!("{},{second}\n", local(second));
    let rows: String = (0..14_400).rev().map(row).collect();
    assert_same_as_a_request(format!("time,flow\n{rows}").as_bytes(), 14_400);
}

#[test]
fn tags_with_times_of_their_own_pass_the_hour_that_occurs_twice() {
    let row = |step: i64| format!("{},1,{},2\n", local(4 * step), local(4 * step + 1001));
    let rows: String = (0..6000).map(row).collect();
    assert_same_as_a_request(format!("time,flow,time,t_in\n{rows}").as_bytes(), 12_000);
}

#[test]
fn a_workbook_and_a_row_for_each_tag_are_files_too() {
    assert_eq!(read_file(&workbook(&["July"], "")).unwrap().0, read(workbook(&["July"], "")));
    let tags = ["flow", "t_in"];
    let row = |row: usize| format!("{},{},{row},Good\n", 1_760_000_000 + row / 2, tags[row % 2]);
    let rows: String = (0..12_000).map(row).collect();
    assert_same_as_a_request(format!("time,tag,value,status\n{rows}").as_bytes(), 6000);
}

#[test]
fn a_file_that_cannot_be_sent_twice_or_is_broken_far_down_is_refused_whole() {
    assert!(read_file(b"flow,t_in\n1,2\n").unwrap_err().contains("a column of times"));
    let rows = "1760000000,1,\n".repeat(100_000);
    let unclosed = format!("time,flow,note\n{rows}1760000001,1,\"6 inch\n{rows}");
    assert!(read_file(unclosed.as_bytes()).unwrap_err().contains("line 100002 is never closed"));
    let not_utf_8 = [format!("time,flow,note\n{rows}").as_bytes(), b"\xb0"].concat();
    assert!(read_file(&not_utf_8).unwrap_err().contains("not UTF-8"));
}

#[test]
fn a_request_with_very_many_local_times_is_resolved_as_a_whole() {
    // Newest first, and only the last rows show that the day comes first.
    let berlin = jiff::tz::TimeZone::get("Europe/Berlin").unwrap();
    let newest: jiff::Timestamp = "2025-11-12T12:00:00Z".parse().unwrap();
    let seconds = (0..110_000).map(|row| 8 * row).chain((0..9000).map(|row| 880_000 + 120 * row));
    let times = Vec::from_iter(seconds.map(|back| newest - jiff::SignedDuration::from_secs(back)));
    let line = |at: &jiff::Timestamp| {
        format!("{};80\n", berlin.to_datetime(*at).strftime("%d/%m/%Y %H:%M:%S"))
    };
    let file =
        format!("time;flow\n{}30/03/2025 02:30:00;80\n", String::from_iter(times.iter().map(line)));
    let (readings, verdict) =
        decode_body(file.as_bytes(), &group(), &Hints::default(), accepted_times()).unwrap();
    assert_eq!((verdict.accepted, verdict.rejected_count), (times.len(), 1), "{verdict:?}");
    let read = readings.parts().flat_map(|part| part.readings).map(|reading| reading.timestamp);
    assert!(read.eq(times.into_iter().rev().map(Timestamp::from)));
}
