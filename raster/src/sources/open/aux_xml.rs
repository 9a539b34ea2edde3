//! GDAL's `.aux.xml` files. What they say overrides the raster's own tags. Their statistics are never used.

use roxmltree::Node;
use treefold::Scalar;

use super::rpc_text;
use crate::formats::tiff::{NODATA_VALUES, xml};
use crate::geo::grid::ControlPoint;
use crate::sources::raster::{Contents, Scaling};
use crate::{Crs, Problem, Transform, parse_nodata};

/// A file that says anything that we use has one of these.
const USED: [&str; 9] =
    ["NODATA", "<UNITTYPE", "<SCALE", "<OFFSET", "<SRS", "<GEOTRANSFORM", "<GCP", "<GEODATAXFORM", "RPC"];

pub(super) fn apply(text: &str, contents: &mut Contents) -> Result<(), Problem> {
    // GDAL nests whole documents, and XML allows their declarations only at the start.
    let text = text.trim_end_matches('\0').replace("<?xml ", "<?nested ");
    let is_whole = text.trim_end().ends_with("</PAMDataset>");
    let is_needed = !is_whole || xml::mentions(&text, &USED);
    // The names of bands are no reason to refuse a raster.
    let document = match (is_needed || xml::mentions(&text, &["<DESCRIPTION"])).then(|| xml::parse(&text, "it")) {
        Some(Ok(document)) => document,
        Some(Err(problem)) if is_needed => return Err(problem),
        _ => return Ok(()),
    };
    let root = document.root_element();
    for band in xml::children(root, "PAMRasterBand") {
        let number = xml::attribute(band, "band").and_then(|number| number.parse::<usize>().ok());
        if let Some(number) = number.filter(|number| (1..=contents.nodata.len()).contains(number)) {
            apply_band(band, number - 1, contents)?;
        }
    }
    apply_to_all_bands(root, contents)
}

pub(super) fn apply_to_all_bands(root: Node, contents: &mut Contents) -> Result<(), Problem> {
    if let Some((_, values)) = items(root, "").filter(|(key, _)| key.eq_ignore_ascii_case(NODATA_VALUES)).last() {
        contents.nodata_pixel = Some(values.to_owned());
    }
    let rpc: String = items(root, "RPC").flat_map(|(key, value)| [key, " ", value, " "]).collect();
    if !rpc.is_empty() {
        contents.grid.rpc = Some(rpc_text::parse(&rpc)?);
    }
    apply_place(root, contents)
}

pub(super) fn apply_band(band: Node, index: usize, contents: &mut Contents) -> Result<(), Problem> {
    if let Some(node) = xml::find(band, &["NoDataValue"]).filter(|node| !xml::text(*node).is_empty()) {
        // The bits are given where the text cannot hold a float exactly.
        let bits = xml::attribute(node, "le_hex_equiv").filter(|hex| hex.len() == 16);
        let exact =
            bits.and_then(|hex| u64::from_str_radix(hex, 16).ok()).map(|bits| f64::from_bits(bits.swap_bytes()));
        let nodata = exact.map(Scalar::Float).or_else(|| parse_nodata(xml::text(node)));
        let unreadable = || Problem::damaged(format!("a nodata value is {:?}, which is not a number", xml::text(node)));
        contents.nodata[index] = Some(nodata.ok_or_else(unreadable)?);
    }
    if let Some(name) = xml::value(band, &["UnitType"]) {
        name.clone_into(&mut contents.units[index]);
    }
    if let Some(name) = xml::value(band, &["Description"]) {
        name.clone_into(&mut contents.band_names[index]);
    }
    let number = |name, what| xml::value(band, &[name]).map(|text| xml::number(text, what)).transpose();
    // Either of them replaces both of the raster's.
    match (number("Scale", "a scale")?, number("Offset", "an offset")?) {
        (None, None) => {}
        (scale, offset) => {
            contents.scalings[index] = Scaling { scale: scale.unwrap_or(1.0), offset: offset.unwrap_or(0.0) };
        }
    }
    Ok(())
}

fn apply_place(root: Node, contents: &mut Contents) -> Result<(), Problem> {
    let esri = domains(root, "xml:ESRI").find_map(|domain| xml::find(domain, &["GeodataXform"]));
    let esri = esri.or(Some(root).filter(|root| xml::is_named(*root, "GeodataXform")));
    let esri_crs = esri.and_then(|xform| xml::value(xform, &["SpatialReference", "WKT"]));
    let mut crs = xml::value(root, &["SRS"]);
    let mut transform = xml::value(root, &["GeoTransform"]).map(geo_transform).transpose()?;
    let list = xml::find(root, &["GCPList"]);
    let mut points = list.map(listed_points).transpose()?.unwrap_or_default();
    let mut crs_of_points = list.and_then(|list| xml::attribute(list, "Projection")).filter(|text| !text.is_empty());

    match esri {
        Some(xform) if transform.is_none() && !doubles(xform, "SourceGCPs")?.is_empty() => {
            // Without the resolution, these points say nothing.
            if let Some(resolution) = contents.dots_per_inch.filter(|_| points.is_empty()) {
                (points, crs_of_points) = (esri_points(xform, resolution, contents.grid.height)?, esri_crs);
            }
        }
        Some(xform) if transform.is_none() => (transform, crs) = (esri_transform(xform)?, esri_crs.or(crs)),
        _ => crs = esri_crs.or(crs),
    }

    let grid = &mut contents.grid;
    if let Some(transform) = transform {
        *grid = grid.clone().with_transform(transform);
    } else if grid.transform.is_none() && !points.is_empty() {
        if !points.iter().all(ControlPoint::is_finite) {
            return Err(Problem::damaged("its control points are not finite"));
        }
        (grid.control_points, crs) = (points.into(), crs_of_points.or(crs));
    }
    if let Some(text) = crs {
        grid.crs = Some(Crs::Text(text.to_owned()));
    }
    Ok(())
}

fn domains<'a>(root: Node<'a, 'a>, name: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    let is_wanted = move |node: &Node| xml::attribute(*node, "domain").unwrap_or_default().eq_ignore_ascii_case(name);
    xml::children(root, "Metadata").filter(is_wanted)
}

/// The keys and values of the raster's metadata in a domain.
fn items<'a>(root: Node<'a, 'a>, domain: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let items = domains(root, domain).flat_map(|domain| xml::children(domain, "MDI"));
    items.filter_map(|item| Some((xml::attribute(item, "key")?, xml::text(item))))
}

fn geo_transform(text: &str) -> Result<Transform, Problem> {
    let numbers = text.split(',').map(|word| xml::number(word, "a part of its GeoTransform"));
    finite_transform(&numbers.collect::<Result<Vec<_>, _>>()?)
}

fn finite_transform(numbers: &[f64]) -> Result<Transform, Problem> {
    let six = numbers.try_into().ok().filter(|_| numbers.iter().all(|number| number.is_finite()));
    six.map(Transform::from_gdal).ok_or_else(|| Problem::damaged("its transform is not six finite numbers"))
}

fn listed_points(list: Node) -> Result<Vec<ControlPoint>, Problem> {
    let point = |node| {
        let number =
            |name, default| xml::number(xml::attribute(node, name).unwrap_or(default), "a control point's part");
        let pixel = [number("Pixel", "")?, number("Line", "")?];
        Ok(ControlPoint { pixel, place: [number("X", "")?, number("Y", "")?, number("Z", "0")?] })
    };
    xml::children(list, "GCP").map(point).collect()
}

fn doubles(xform: Node, name: &str) -> Result<Vec<f64>, Problem> {
    let values = xml::find(xform, &[name]).into_iter().flat_map(|list| xml::children(list, "Double"));
    values.map(|value| xml::number(xml::text(value), name)).collect()
}

/// ArcGIS's polynomial of the first order. It counts rows upwards, from the centre of the first pixel.
fn esri_transform(xform: Node) -> Result<Option<Transform>, Problem> {
    match (xml::value(xform, &["PolynomialOrder"]), &doubles(xform, "CoeffX")?[..], &doubles(xform, "CoeffY")?[..]) {
        (Some("1"), &[x, a, b], &[y, d, e]) => Ok(Some(finite_transform(&[x, a, -b, y, d, -e])?.moved_to(-0.5, -0.5))),
        _ => Ok(None),
    }
}

/// ArcGIS's control points, in inches from the lower left corner.
fn esri_points(xform: Node, [across, down]: [f64; 2], height: usize) -> Result<Vec<ControlPoint>, Problem> {
    let (from, to) = (doubles(xform, "SourceGCPs")?, doubles(xform, "TargetGCPs")?);
    if from.len() != to.len() || from.len() % 2 != 0 {
        return Err(Problem::damaged("its SourceGCPs and TargetGCPs do not pair up"));
    }
    let point = |(&[right, up], &[x, y]): (&[f64; 2], &[f64; 2])| ControlPoint {
        pixel: [right * across, height as f64 - up * down],
        place: [x, y, 0.0],
    };
    Ok(from.as_chunks().0.iter().zip(to.as_chunks().0).map(point).collect())
}
