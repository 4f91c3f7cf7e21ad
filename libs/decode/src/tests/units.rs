//! Tests of the units that a file states.

use super::*;

const PLAIN: &str = r#""fuelFlow": {"from": "Gas"}, "exhaustTemp": {"from": "Stack"}"#;

/// The key of a file's one column.
#[track_caller]
fn key_of(bindings: &str, header: &str) -> Result<String, String> {
    let lines = read_for(&boiler(bindings), format!("time;{header}\n1760000000;1\n"))?;
    Ok(lines[0][21..].trim_end_matches("=1").to_owned())
}

#[test]
fn a_unit_in_a_header_is_recorded_unless_it_is_the_binding_s() {
    for header in [
        "Gas (Nm3/h)",
        "Gas [Nm³/h]",
        "Gas, Nm3/h",
        "Gas（Nm3/h）",
        "gas in Nm3/hr",
        "GAS(nm3/h)",
        "Gas Nm3/h",
        "Gas_Nm3_h",
        "Gas / Nm³/h",
        "Gas, нм³/ч",
        "Gas [m³N/h]",
    ] {
        assert_eq!(key_of(GAS_AND_STEAM, header).unwrap(), "Gas", "{header}");
        assert_eq!(key_of(PLAIN, header).unwrap(), "Gas{statedUnit=Nm³/h}", "{header}");
    }
    assert_eq!(key_of(GAS_AND_STEAM, "Steam, т/ч").unwrap(), "Steam{statedUnit=t/h}");
    assert_eq!(key_of(PLAIN, "Stack (deg F)").unwrap(), "Stack{statedUnit=°F}");
    let whole = |unit: &str| {
        key_of(&format!(r#""steamFlow": {{"from": "Steam (t/h)"{unit}}}"#), "Steam (t/h)").unwrap()
    };
    assert_eq!(whole(r#", "unit": "kg/h""#), "Steam (t/h)");
    assert_eq!(whole(""), "Steam (t/h){statedUnit=t/h}");
    assert_eq!(
        key_of(r#""exhaustTemp": {"from": "T (stack)"}"#, "T (stack)").unwrap(),
        "T (stack)"
    );
}

#[test]
fn of_several_columns_that_start_with_a_bound_key_one_gets_it() {
    let file = "time,Gas (Nm3),Gas (Nm3/h),Steam (t/h),Steam,Steam (max),Air (kg/h)\n1760000000,1,2,3,4,5,6\n";
    let expected = "Gas (Nm3)=1 Gas=2 Steam (t/h)=3 Steam=4 Steam (max)=5 Air (kg/h)=6";
    assert_eq!(values_for(&boiler(GAS_AND_STEAM), file), [expected]);
    let file = "time,Gas,Steam T,Steam (max)\n1760000000,1,2,3\n";
    assert_eq!(values_for(&boiler(GAS_AND_STEAM), file), ["Gas=1 Steam T=2 Steam (max)=3"]);
}

#[test]
fn the_binding_decides_an_ambiguous_unit() {
    for (input, unit, stated) in [
        ("fuelFlow", "Sm3/h", "m³/h"),
        ("steamPressure", "barg", "bar"),
        ("steamPressure", "kPag", "kPa"),
        ("steamFlow", "ston/h", "tph"),
        ("moistureIn", "%db", "%"),
    ] {
        let binding = format!(r#""{input}": {{"from": "A", "unit": "{unit}"}}"#);
        assert_eq!(key_of(&binding, &format!("A ({stated})")).unwrap(), "A", "{stated}");
    }
}

#[test]
fn an_ambiguous_unit_refuses_the_file_but_not_its_preview() {
    for (bindings, header, advice) in [
        (PLAIN, "Gas (m3/h)", "Nm3/h"),
        (PLAIN, "Stack (kW)", "°C"),
        (PLAIN, "Gas (bushels)", "kg/h"),
        (r#""steamPressure": {"from": "P"}"#, "P [bar]", "barg"),
        (r#""steamPressure": {"from": "P", "unit": "barg"}"#, "P [MPa]", "gauge"),
        (r#""steamFlow": {"from": "Steam", "scale": 0.1}"#, "Steam (t/h)", "scale"),
        (GAS_AND_STEAM, "Gas (Nm³)", "sampling of mean or meanEnding"),
        (r#""fuelFlow": {"from": "Gas", "unit": "Nm3", "counter": {}}"#, "Gas (Nm3/h)", "counter"),
    ] {
        let refusal = key_of(bindings, header).unwrap_err();
        assert!(refusal.contains(header) && refusal.contains(advice), "{refusal}");
        let file = format!("time;{header}\n1760000000;1\n");
        let (readings, _) = preview_for(bindings, &file);
        assert_eq!(written(readings), [format!("2025-10-09T08:53:20Z {header}=1")]);
    }
}

#[test]
fn an_amount_is_of_a_meter_or_of_a_period() {
    let meter = r#""fuelFlow": {"from": "Gas", "unit": "Nm3", "counter": {}}"#;
    assert_eq!(key_of(meter, "Gas (m³)").unwrap(), "Gas");
    assert_eq!(key_of(meter, "Gas (scf)").unwrap(), "Gas{statedUnit=scf}");
    let of_period = r#""fuelFlow": {"from": "Gas", "unit": "Nm3", "sampling": "mean"}"#;
    assert_eq!(key_of(of_period, "Gas (Nm³)").unwrap(), "Gas");
    assert_eq!(key_of(of_period, "Gas (Nm³/h)").unwrap(), "Gas{statedUnit=Nm³/h}");
    let of_means = r#""electricPower": {"from": "P", "sampling": "meanEnding"}"#;
    assert_eq!(key_of(of_means, "P [kWh]").unwrap(), "P{statedUnit=kWh}");
    let file = "Hour Ending,Gas (m3)\n2025-07-13 14:00,1\n";
    assert_eq!(
        values_for(&boiler(GAS_AND_STEAM), file),
        ["Gas{statedUnit=Nm³,statedSampling=meanEnding}=1"]
    );
    assert_eq!(values_for(&boiler(meter), file), ["Gas=1"]);
}

#[test]
fn a_row_or_a_column_of_units_is_read() {
    let expected = ["Gas{statedUnit=Nm³/h}=1 Stack{statedUnit=°F}=2 Air{statedUnit=t/h}=3 Count=4"];
    for file in [
        "time,Gas,Stack,Air,Count\n,Nm3/h,°F,t/h,-\n1760000000,1,2,3,4\n",
        "time,Gas,Stack,Air,Count\n[s],[Nm3/h],[degF],[t/h]\n1760000000,1,2,3,4\n",
        "time,tag,value,Einheit\n1760000000,Gas,1,Nm3/h\n1760000000,Stack,2,°F\n1760000000,Air,3,t/h\n1760000000,Count,4,\n",
    ] {
        assert_eq!(values_for(&boiler(PLAIN), file), expected, "{file}");
    }
    assert_eq!(
        values_for(&boiler(PLAIN), "time,tag,value\n1760000000,Stack [K],2\n"),
        ["Stack{statedUnit=K}=2"]
    );
    let refusal =
        read_for(&boiler(PLAIN), "time,Gas,Stack\n,m3/h,°C\n1760000000,1,2\n").unwrap_err();
    assert!(refusal.contains(r#""Gas" is in the unit "m3/h""#), "{refusal}");
}

#[test]
fn a_unit_after_a_number_is_converted() {
    let group = boiler(
        r#""electricPower": {"from": "P", "unit": "kW"}, "exhaustTemp": {"from": "T"}, "fuelFlow": {"from": "Gas"}"#,
    );
    let file = "time;P;T;Gas\n1760000000;987 kW;212 °F;1,5 t/h\n1760000001;1,08 MW;100,5°C;7,25 Nm3/h\n1760000002;5 kWh;;\n";
    let expected =
        ["P=987 T=100 Gas=1500", "P=1080 T=100.5 Gas{statedUnit=Nm³/h}=7.25", r#"P="5 kWh""#];
    assert_eq!(values_for(&group, file), expected);
    assert_eq!(values_for(&group, "time,P (MW)\n1760000000,500 kW\n"), ["P{statedUnit=MW}=0.5"]);
}

#[test]
fn words_beside_a_unit_are_passed_over_only_where_they_cannot_change_it() {
    let o2 = r#""exhaustO2": {"from": "O2", "unit": "%"}"#;
    for unit in ["% dry", "Vol.-% tr.", "PCT O2", "%vol,dry", "% i.N.", "dry"] {
        assert_eq!(key_of(o2, &format!("O2 [{unit}]")).unwrap(), "O2", "{unit}");
        assert_eq!(
            values_for(&boiler(o2), format!("time;O2;Air\n;{unit};kg/h\n1760000000;1;\n")),
            ["O2=1"]
        );
    }
    let stack = r#""exhaustTemp": {"from": "Stack", "unit": "°C"}"#;
    assert_eq!(key_of(stack, "Stack (Grad)").unwrap(), "Stack");
    assert_eq!(key_of(stack, "Stack (Grad Fahrenheit)").unwrap(), "Stack{statedUnit=°F}");
    for (input, own, unit) in [
        ("fuelFlow", "kg/h", "kscfh"),
        ("fuelFlow", "kg/h", "тыс. м3/ч"),
        ("fuelFlow", "Nm3/h", "thousand Nm3/h"),
        ("moistureIn", "%", "% dry"),
        ("exhaustO2", "%", "% x10"),
        ("exhaustO2", "%", "% of range"),
        ("exhaustO2", "%", "ppm dry"),
        ("exhaustTemp", "°C", "deg Fahr"),
    ] {
        let group = boiler(&format!(r#""{input}": {{"from": "A", "unit": "{own}"}}"#));
        let refusal =
            read_for(&group, format!("time;A;Air\n;{unit};kg/h\n1760000000;1;2\n")).unwrap_err();
        assert!(refusal.contains("take it out of the file"), "{refusal}");
    }
    assert!(key_of(GAS_AND_STEAM, "Gas (kscfh)").unwrap_err().contains("that whole header"));
    let remedy = r#""fuelFlow": {"from": "Gas (kscfh)", "unit": "scfh", "scale": 1000}"#;
    assert_eq!(key_of(remedy, "Gas (kscfh)").unwrap(), "Gas (kscfh)");
}

#[test]
fn a_row_of_tags_is_no_row_of_units() {
    let (lines, verdict) = decoded("time,flow,t_in\n,B1/s,B1/t\n1760000000,1,2\n");
    assert_eq!(lines, ["2025-10-09T08:53:20Z flow=1 t_in=2"]);
    assert_eq!(verdict.rejected[0].line, Some(2));
}
