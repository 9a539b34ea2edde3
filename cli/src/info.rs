//! `treefold info`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{ValueHint, value_parser};
use treefold_raster::{Band, LayerInfo, Raster};

use crate::common::Common;
use crate::report::{self, Format, Output};
use crate::table::{Table, short_text};
use crate::value::{Row, Value};
use crate::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// A GeoTIFF or VRT file, by path or URL; or a file of zones
    #[arg(value_name = "FILE", value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// Also write a picture of the raster, stretched from the 2nd to the 98th percentile
    #[arg(long, value_name = "OUT.png", value_hint = ValueHint::FilePath)]
    preview: Option<PathBuf>,
    /// The bands that it shows as red, green and blue [default: those of a colour image]
    #[arg(long, value_name = "R,G,B", value_parser = parse_colours, requires = "preview")]
    rgb: Option<[usize; 3]>,
    /// The band that it shows in grey [default: 1]
    #[arg(short, long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    #[arg(requires = "preview", conflicts_with = "rgb")]
    band: Option<u16>,
    /// Replace the picture if it exists
    #[arg(long, requires = "preview")]
    overwrite: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    common: Common,
}

/// Facts about a raster or a layer, and a row for each of its bands or fields.
struct Sheet {
    facts: Row,
    parts_name: &'static str,
    parts: Vec<Row>,
}

fn parse_colours(text: &str) -> Result<[usize; 3], &'static str> {
    let bands = text.split(',').map(|band| band.trim().parse().ok().filter(|&band| band > 0));
    let bands = bands.collect::<Option<Vec<_>>>().and_then(|bands| bands.try_into().ok());
    bands.ok_or("expected three bands, counted from 1, such as 3,2,1")
}

pub fn run(args: Args) -> Outcome {
    let (runner, path) = (args.common.start()?, Raster::name_of(&args.file));
    if LayerInfo::is_vector(&args.file) {
        if args.preview.is_some() {
            return Err(Failure::input(format!("{path} is not a GeoTIFF, so it has no preview")));
        }
        let layers = LayerInfo::of_file(&args.file).map_err(treefold_raster::Error::from)?;
        let sheets = Vec::from_iter(layers.into_iter().map(Sheet::of_layer));
        let document =
            Row::default().with("path", path).with("layers", Vec::from_iter(sheets.iter().map(Sheet::nested)));
        return print(args.output.format, &document, &sheets);
    }
    let raster = runner.open(&args.file)?;
    let sheet = Sheet::of_raster(&raster)?;
    if let Some(picture) = &args.preview {
        let bands = args.rgb.map_or_else(|| Vec::from_iter(args.band.map(usize::from)), Vec::from);
        runner.job().write_preview(&raster, &bands, picture, args.overwrite)?;
    }
    print(args.output.format, &sheet.nested(), &[sheet])
}

fn print(format: Format, document: &Row, sheets: &[Sheet]) -> Outcome {
    if format != Format::Table {
        return report::print(format, document, &Vec::from_iter(sheets.iter().flat_map(Sheet::flat)));
    }
    report::to_stdout(|out| {
        sheets.iter().enumerate().try_for_each(|(index, sheet)| {
            write!(out, "{}", if index > 0 { "\n" } else { "" })?;
            sheet.write(out)
        })
    })
}

impl Sheet {
    fn of_raster(raster: &Raster) -> Outcome<Self> {
        let grid = raster.grid();
        let facts = Row::default()
            .with("path", raster.name())
            .with("width", grid.width())
            .with("height", grid.height())
            .with("dtype", raster.dtype().name())
            .with("crs", grid.crs().map(ToString::to_string))
            .with("bounds", grid.bounds().map(Vec::from))
            .with("pixel_size", grid.pixel_size())
            .with("transform", grid.transform().map(|transform| Vec::from(transform.to_gdal())))
            .with("placed_by", grid.unwarped())
            .with("has_mask", raster.has_mask())
            .with("overviews", Vec::from_iter(raster.overview_sizes()?.into_iter().map(Vec::from)));
        let row = |(number, band): (usize, Band)| {
            let row = Row::default().with("band", number).with("name", band.name).with("nodata", band.nodata);
            row.with("scale", band.scale).with("offset", band.offset).with("unit", band.unit)
        };
        Ok(Self { facts, parts_name: "bands", parts: (1..).zip(raster.bands()).map(row).collect() })
    }

    fn of_layer(layer: LayerInfo) -> Self {
        let count = |count: usize| layer.problem.is_none().then_some(count);
        let facts = Row::default()
            .with("layer", layer.name)
            .with("features", count(layer.features))
            .with("zones", count(layer.zones))
            .with("crs", layer.crs)
            .with("bounds", layer.bounds.map(Vec::from))
            .with("problem", layer.problem);
        let row = |(name, kind): (String, &str)| Row::default().with("field", name).with("type", kind);
        Self { facts, parts_name: "fields", parts: layer.fields.into_iter().map(row).collect() }
    }

    fn nested(&self) -> Row {
        self.facts.clone().with(self.parts_name, self.parts.clone())
    }

    /// Each part after the facts, or those alone.
    fn flat(&self) -> Vec<Row> {
        let after_facts = |part: &Row| {
            part.flattened().into_iter().fold(self.facts.clone(), |row, (name, value)| row.with(name, value.clone()))
        };
        if self.parts.is_empty() { vec![self.facts.clone()] } else { self.parts.iter().map(after_facts).collect() }
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        for (name, value) in self.facts.flattened() {
            let text = match value {
                Value::Null if name != "crs" => continue,
                Value::Null => "none".to_owned(),
                value => in_full(value, ", "),
            };
            writeln!(out, "{name:<12}{text}")?;
        }
        if self.parts.is_empty() {
            return Ok(());
        }
        // A nodata value is of use only with all its digits.
        let rows = self.parts.iter().map(|part| {
            let exact =
                |value: &Value| if let Value::Float(_) = value { in_full(value, "").into() } else { value.clone() };
            Row::from_iter(part.flattened().into_iter().map(|(name, value)| (name, exact(value))))
        });
        writeln!(out)?;
        Table::new(rows.clone()).write_aligned(rows, out)
    }
}

/// Coordinates are not rounded, so that they can be copied into `--bbox`.
fn in_full(value: &Value, separator: &str) -> String {
    match value {
        Value::Float(number) => crate::value::exact_text(*number).trim_end_matches(".0").to_owned(),
        Value::List(items) if items.is_empty() => "none".to_owned(),
        Value::List(items) => Vec::from_iter(items.iter().map(|item| in_full(item, " x "))).join(separator),
        other => short_text(other),
    }
}
