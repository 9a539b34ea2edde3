//! Zonal results as rows, and as GeoJSON.

use std::collections::{HashMap, HashSet};

use treefold::Scalar;
use treefold_raster::{Statistic, ZoneRecord, ZoneValue, Zones};

use crate::report::to_stdout;
use crate::value::{Row, Value};
use crate::{Failure, Outcome};

/// Each class is a column of every row.
const MAX_CLASS_COLUMNS: usize = 1024;

/// `classes` are those to list in the fractions, with 0 for the absent. With none, each zone lists its own.
pub fn row(record: ZoneRecord, classes: &[String]) -> Row {
    let mut row = Row::of_layer(record.layer()).with("zone", record.zone());
    if let Some(id) = record.id() {
        row = row.with("id", id);
    }
    with_statistics(row.with("properties", Row::from_iter(record.properties().iter())), record, classes)
}

fn with_statistics(mut row: Row, record: ZoneRecord, classes: &[String]) -> Row {
    let mut percentiles = None;
    for (statistic, value) in record.values() {
        let value = match value {
            ZoneValue::Number(number) => Value::from(*number),
            ZoneValue::Fractions(fractions) => fractions_row(fractions, classes).into(),
            _ => Value::Null,
        };
        match statistic {
            Statistic::Percentile(percentage) => {
                percentiles = Some(percentiles.unwrap_or_else(Row::default).with(percentage.to_string(), value));
            }
            _ => row = row.with(statistic.to_string(), value),
        }
    }
    percentiles.into_iter().fold(row, |row, percentiles| row.with("percentiles", percentiles))
}

fn fractions_row(fractions: &[(Scalar, f64)], classes: &[String]) -> Row {
    let named = fractions.iter().map(|(class, share)| (class_name(*class), *share));
    if classes.is_empty() {
        return named.collect();
    }
    let shares: HashMap<_, _> = named.collect();
    let absent = (!shares.is_empty()).then_some(0.0);
    classes.iter().map(|class| (class, shares.get(class).copied().or(absent))).collect()
}

/// Classes are often whole numbers stored as floats.
fn class_name(class: Scalar) -> String {
    class.to_string().trim_end_matches(".0").to_owned()
}

/// The classes of all fractions, in ascending order.
pub fn classes<'a>(records: impl Iterator<Item = ZoneRecord<'a>>) -> Outcome<Vec<String>> {
    let mut classes = HashMap::new();
    for (_, value) in records.flat_map(|record| record.values()) {
        if let ZoneValue::Fractions(fractions) = value {
            classes.extend(fractions.iter().map(|(class, _)| (class_name(*class), *class)));
        }
        if classes.len() > MAX_CLASS_COLUMNS {
            let remedy = "--format json lists each zone's own";
            return Err(Failure::input(format!("fractions would need over {MAX_CLASS_COLUMNS} columns; {remedy}")));
        }
    }
    let mut classes = Vec::from_iter(classes);
    classes.sort_by(|(_, a), (_, b)| a.to_f64().total_cmp(&b.to_f64()).then(a.to_integer().cmp(&b.to_integer())));
    Ok(classes.into_iter().map(|(name, _)| name).collect())
}

/// A feature for each record, by RFC 7946. Its properties are flat, as GIS programs want them.
pub fn print_geojson<'a>(zones: &Zones, records: impl Iterator<Item = ZoneRecord<'a>> + Clone) -> Outcome {
    let classes = classes(records.clone())?;
    let attributes: HashSet<_> =
        records.clone().flat_map(|record| record.properties().iter().map(|(name, _)| name)).collect();
    let shapes = records.clone().next().map(|first| zones.to_lon_lat(first.layer())).transpose()?.unwrap_or_default();
    to_stdout(|out| {
        write!(out, r#"{{"type":"FeatureCollection","features":["#)?;
        for (index, record) in records.enumerate() {
            writeln!(out, "{}", if index > 0 { "," } else { "" })?;
            let polygons = shapes.get(record.zone()).map_or(&[][..], Vec::as_slice);
            serde_json::to_writer(&mut *out, &feature(record, polygons, &classes, &attributes))?;
        }
        writeln!(out, "\n]}}")
    })
}

fn feature(record: ZoneRecord, polygons: &[Vec<Vec<[f64; 2]>>], classes: &[String], attributes: &HashSet<&str>) -> Row {
    let results = with_statistics(Row::of_layer(record.layer()).with("zone", record.zone()), record, classes);
    let results = results.flattened().into_iter().map(|(mut name, value)| {
        // An attribute keeps its name.
        while attributes.contains(name.as_str()) {
            name.insert_str(0, "zonal_");
        }
        (name, value.clone())
    });
    let own = record.properties().iter().map(|(name, value)| (name.to_owned(), value.into()));
    let mut feature = Row::default().with("type", "Feature");
    if let Some(id) = record.id() {
        feature = feature.with("id", id);
    }
    let geometry = match polygons {
        [] => None,
        [polygon] => Some(Row::default().with("type", "Polygon").with("coordinates", polygon.clone())),
        polygons => Some(Row::default().with("type", "MultiPolygon").with("coordinates", polygons.to_vec())),
    };
    feature.with("properties", own.chain(results).collect::<Row>()).with("geometry", geometry)
}
