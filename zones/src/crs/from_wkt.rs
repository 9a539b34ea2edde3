//! The meaning of well-known text, in versions 1 and 2 and in ESRI's dialect.

use super::datum::{Datum, Shift};
use super::method::{Measure, Parameters};
use super::wkt::{Node, simplified};
use super::{Definition, proj_string};
use crate::error::excerpt;

const PROJECTED: &[&str] = &["PROJCS", "PROJCRS", "PROJECTEDCRS"];
const GEOGRAPHIC: &[&str] = &["GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEODCRS", "BASEGEOGCRS", "BASEGEODCRS"];
const UNIT: &[&str] = &["UNIT", "LENGTHUNIT", "ANGLEUNIT", "SCALEUNIT"];

pub(super) fn definition(node: &Node) -> Result<Definition, String> {
    if node.is(&["COMPD_CS", "COMPOUNDCRS", "SOURCECRS"]) {
        definition(node.children.first().ok_or("it has no horizontal system")?)
    } else if node.is(&["BOUNDCRS"]) {
        let source = definition(node.child(&["SOURCECRS"]).ok_or("it has no SOURCECRS")?)?;
        Ok(Definition { datum: source.datum.with_shift(bound_shift(node)), ..source })
    } else if node.is(PROJECTED) {
        projected(node)
    } else if node.is(GEOGRAPHIC) {
        geographic(node)
    } else {
        Err(format!("a {} has no place on the map", excerpt(node.keyword())))
    }
}

/// The metres or radians in the unit of a node or, failing that, of its first axis.
fn unit(node: &Node) -> Option<f64> {
    node.child(UNIT).or_else(|| node.child(&["AXIS"])?.child(UNIT))?.number()
}

/// Files give a degree to 15 digits or fewer.
fn in_degrees(radians: f64) -> f64 {
    if (radians.to_degrees() - 1.0).abs() < 1e-6 { 1.0 } else { radians.to_degrees() }
}

pub(super) fn geographic(node: &Node) -> Result<Definition, String> {
    if node.child(&["DERIVINGCONVERSION"]).is_some() || node.child(&["CS"]).and_then(Node::name) == Some("Cartesian") {
        return Err("rotated-pole and geocentric systems are not supported".into());
    }
    // Version 1 gives the meridian in degrees, whatever the unit of the system.
    let meridian = node.child(&["PRIMEM", "PRIMEMERIDIAN"]);
    let prime_meridian = meridian.and_then(|node| Some(node.number()? * unit(node).map_or(1.0, in_degrees)));
    Ok(Definition {
        datum: Datum::from_wkt(node).ok_or("it lacks a datum or an ellipsoid")?,
        prime_meridian: prime_meridian.unwrap_or(0.0),
        projection: None,
        unit: unit(node).map_or(1.0, in_degrees),
    })
}

fn projected(node: &Node) -> Result<Definition, String> {
    // GDAL puts there what version 1 cannot say, such as Web Mercator.
    let extension = node.all(&["EXTENSION"]).find(|extension| extension.name() == Some("PROJ4"));
    if let Some(text) = extension.and_then(|extension| extension.texts.get(1)) {
        return proj_string::definition(text);
    }
    let base = geographic(node.child(GEOGRAPHIC).ok_or("it lacks a geographic system")?)?;
    let metres = unit(node).unwrap_or(1.0);
    let conversion = node.child(&["CONVERSION"]).unwrap_or(node);
    let mut parameters = Parameters::default();
    for parameter in conversion.all(&["PARAMETER"]) {
        let (name, value) = parameter.name().zip(parameter.number()).ok_or("a parameter lacks its name or value")?;
        parameters.add(name, value, |measure| match measure {
            Measure::Angle => unit(parameter).map_or(base.unit, in_degrees),
            Measure::Length => unit(parameter).unwrap_or(metres),
            Measure::Ratio => 1.0,
        })?;
    }
    let mut method = conversion.child(&["PROJECTION", "METHOD"]).and_then(Node::name).ok_or("it lacks a projection")?;
    let name = simplified(node.name().unwrap_or_default());
    if ["pseudomercator", "webmercator"].iter().any(|known| name.contains(known)) {
        // Often written as the Mercator of the ellipsoid, which is 20 km off at middle latitudes.
        method = "Mercator_Auxiliary_Sphere";
    }
    let mut projection = parameters.into_projection(method)?;
    let directions: Vec<_> =
        node.all(&["AXIS"]).filter_map(|axis| axis.texts.get(1)).map(|to| simplified(to)).collect();
    if directions.iter().any(|direction| direction == "west") && !projection.contains("+axis") {
        if directions[0] != "south" {
            return Err("an axis that points west is not supported".into());
        }
        projection += " +axis=swu";
    }
    Ok(Definition { projection: Some(projection), unit: metres, ..base })
}

/// The Helmert parameters of a `BOUNDCRS`, if they lead to WGS 84.
fn bound_shift(node: &Node) -> Option<Shift> {
    node.child(&["TARGETCRS"])?.children.first()?.name().filter(|name| simplified(name) == "wgs84")?;
    let transformation = node.child(&["ABRIDGEDTRANSFORMATION"])?;
    let method = simplified(transformation.child(&["METHOD"])?.name()?);
    let turn = if method.contains("coordinateframe") { -1.0 } else { 1.0 };
    match transformation.all(&["PARAMETER"]).filter_map(Node::number).collect::<Vec<_>>()[..] {
        [x, y, z] => Some([x, y, z, 0.0, 0.0, 0.0, 0.0]),
        [x, y, z, rx, ry, rz, scale] => Some([x, y, z, turn * rx, turn * ry, turn * rz, (scale - 1.0) * 1e6]),
        _ => None,
    }
}
