//! The examples of the manual, run as they stand.

use serde_json::{Value, json};
use treefold::DType;

use crate::support::Folder;

const COMMAND: &str = include_str!("../../../docs/command.md");
const ZONAL: &str = include_str!("../../../docs/zonal.md");
const README: &str = include_str!("../../README.md");

/// The code blocks of a page that are marked with `language`.
fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// The sample raster, and a small file for each other name that the examples use.
fn folder() -> Folder {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("data")).unwrap();
    folder.write("data/sample.tif", include_bytes!("../../../data/sample.tif"));
    for name in ["dem", "B04", "B08", "landcover", "districts", "pm25", "population"] {
        folder.raster(&format!("{name}.tif"), DType::F32, [1, 2, 2], &[1.0, 2.0, 3.0, 9.0]);
    }
    for name in ["basins", "fields", "cities"] {
        let triangle = json!({"type": "Polygon", "coordinates": [[[0, 0], [2, 0], [0, 2], [0, 0]]]});
        folder.write(&format!("{name}.geojson"), triangle.to_string());
    }
    folder
}

#[test]
fn commands_succeed_without_warnings() {
    let folder = folder();
    let scripts: Vec<_> = [COMMAND, ZONAL, README].iter().flat_map(|page| blocks(page, "sh")).collect();
    assert!(scripts.len() >= 4);
    for script in scripts {
        let run = folder.shell(script).succeeded();
        assert!(!run.stderr.contains("warning"), "{script}{}", run.stderr);
    }
}

#[test]
fn output_is_as_shown() {
    let folder = folder();
    let transcripts: Vec<_> = blocks(COMMAND, "console").map(|block| block.split_once('\n').unwrap()).collect();
    assert!(transcripts.len() >= 2);
    for (line, shown) in transcripts {
        let printed = folder.shell(line.strip_prefix("$ ").unwrap()).succeeded().stdout;
        match serde_json::from_str::<Value>(shown) {
            // The name of the device differs between machines.
            Ok(shown) => assert_eq!(serde_json::from_str::<Value>(&printed).unwrap()["results"], shown["results"]),
            Err(_) => assert_eq!(printed, shown),
        }
    }
}

#[test]
fn the_manual_and_the_command_know_the_same_flags() {
    let flags = |text: &str| -> Vec<String> {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        words.filter(|word| word.starts_with("--") && !word.starts_with("---")).map(str::to_owned).collect()
    };
    let folder = Folder::new();
    let help =
        ["info", "stats", "zonal", "calc", "tune"].map(|command| folder.run(&format!("{command} -h")).stdout).concat();
    let (real, documented) = (flags(&help), flags(&format!("{COMMAND}{ZONAL} --help")));
    for flag in real.iter().chain(&documented) {
        assert!(real.contains(flag) && documented.contains(flag), "{flag}");
    }
}

#[test]
fn each_help_has_examples_that_run() {
    for command in ["", "info", "stats", "zonal", "calc", "devices", "selftest", "tune", "completions"] {
        let folder = folder();
        let help = folder.shell(&format!("treefold {command} -h")).succeeded().stdout;
        let examples =
            Vec::from_iter(help.split_once("\nExample").unwrap().1.lines().filter(|it| it.starts_with("  ")));
        assert!(!examples.is_empty() && examples.iter().all(|line| line.contains(command)), "{help}");
        folder.shell(&examples.join("\n").replace("--budget 30", "--budget 0.001")).succeeded();
    }
}

#[test]
fn the_help_of_calc_lists_the_functions_of_the_manual() {
    let folder = folder();
    let help = folder.run("calc -h").stdout;
    let lines = help.split_once("Functions:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    let listed = Vec::from_iter(lines.flat_map(|line| line[17..].split(' ')));
    let tables = COMMAND.split_once("| Kind | Spelling |").unwrap().1.split_once("**No value.**").unwrap().0;
    let code = Vec::from_iter(tables.split('`').skip(1).step_by(2));
    let words = |code: &'static str| code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    for name in &listed {
        assert!(code.iter().flat_map(|code| words(code)).any(|word| word == *name), "the manual lacks {name}");
    }
    let calls = code.iter().filter_map(|code| Some(code.split_once('(')?.0)).filter(|name| words(name).count() == 1);
    let lists = code.iter().filter(|code| code.len() > 40 && !code.contains('(')).flat_map(|code| words(code));
    for name in calls.chain(lists).filter(|name| !name.is_empty()) {
        assert!(listed.contains(&name), "the help lacks {name}");
    }
}
