//! The stored form of a [`ZonalPartial`], described in docs/zonal.md.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use treefold::{DType, Frequencies, Scalar, WeightedSummary};

use super::{Origin, Part, ZonalPartial};
use crate::jobs::zones::keys::{is_key_of, ordered_key, value_of_key};
use crate::jobs::zones::question::{LayerKind, Question, ZoneKind};
use crate::jobs::zones::totals::LayerTotal;
use crate::sources::source::Parts;
use crate::{Error, Result, Window};

const VERSION: u32 = 1;

/// Numbers that may need more than 53 bits are text, which every JSON reader passes on unchanged.
#[derive(Serialize, Deserialize)]
#[serde(rename = "ZonalPartial")]
struct Record<'a> {
    version: Version,
    statistics: Vec<String>,
    ddof: u64,
    pixels: String,
    layers: Vec<LayerRecord>,
    /// The number of features, or else the type of the labels.
    features: Option<usize>,
    labels: Option<String>,
    polygons: Option<String>,
    grid: Option<String>,
    /// Column, row, width and height.
    windows: Vec<[usize; 4]>,
    warnings: Vec<String>,
    zones: Vec<ZoneRecord<'a>>,
}

/// It is checked as it is read, since another version may have other fields after it.
#[derive(Serialize, Deserialize)]
#[serde(try_from = "u32")]
struct Version(u32);

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(found: u32) -> std::result::Result<Self, String> {
        match found {
            VERSION => Ok(Self(found)),
            _ => Err(format!("zonal format {found} is unknown; this release reads {VERSION}")),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct LayerRecord {
    dtype: String,
    parts: usize,
    has_sum: bool,
}

#[derive(Serialize, Deserialize)]
struct ZoneRecord<'a> {
    zone: String,
    extents: Option<[u64; 2]>,
    layers: Vec<TotalRecord<'a>>,
}

#[derive(Serialize, Deserialize)]
struct TotalRecord<'a> {
    summary: Option<Cow<'a, WeightedSummary>>,
    weighted: Option<Cow<'a, WeightedSummary>>,
    frequencies: Option<Cow<'a, Frequencies>>,
    /// As ordered keys, like labels.
    percentiles: Option<Vec<String>>,
}

fn damaged(what: &str) -> Error {
    Error::Invalid(format!("the zonal result is damaged: {what}"))
}

fn parse_hex(text: &str) -> Result<u64> {
    u64::from_str_radix(text, 16).map_err(|_| damaged("a zone, a checksum or a percentile is no hexadecimal number"))
}

fn value_in(key: u64, dtype: DType) -> Result<Scalar> {
    match is_key_of(key, dtype) {
        true => Ok(value_of_key(key, dtype)),
        false => Err(damaged(&format!("a label or a percentile is no value of {dtype}"))),
    }
}

impl Serialize for ZonalPartial {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let Question { statistics, ddof, pixels, layers, zones } = &self.question;
        let layer = |layer: &LayerKind| LayerRecord {
            dtype: layer.dtype.name().into(),
            parts: layer.parts.get() as usize,
            has_sum: layer.has_sum,
        };
        let (features, labels) = match *zones {
            ZoneKind::Features(count) => (Some(count), None),
            ZoneKind::Labels(dtype) => (None, Some(dtype.name().into())),
        };
        let zones = self.zones.iter().map(|(zone, part)| ZoneRecord {
            zone: format!("{zone:x}"),
            extents: part.extents,
            layers: part.layers.iter().map(TotalRecord::of).collect(),
        });
        let record = Record {
            version: Version(VERSION),
            statistics: statistics.iter().map(ToString::to_string).collect(),
            ddof: *ddof,
            pixels: pixels.name().into(),
            layers: layers.iter().map(layer).collect(),
            features,
            labels,
            polygons: self.origin.polygons.map(|sum| format!("{sum:x}")),
            grid: self.origin.grid.map(|sum| format!("{sum:x}")),
            windows: self.origin.windows.iter().map(|it| [it.x, it.y, it.width, it.height]).collect(),
            warnings: self.warnings.clone(),
            zones: zones.collect(),
        };
        record.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ZonalPartial {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Record::deserialize(deserializer)?.read().map_err(serde::de::Error::custom)
    }
}

impl Record<'_> {
    fn origin(&self) -> Result<Origin> {
        let [polygons, grid] = [&self.polygons, &self.grid].map(|sum| sum.as_deref().map(parse_hex).transpose());
        let mut origin = Origin { polygons: polygons?, grid: grid?, windows: Vec::new() };
        if origin.polygons.is_some() != self.features.is_some()
            || (origin.grid.is_some() && origin.polygons.is_none())
            || (origin.grid.is_none() && !self.windows.is_empty())
        {
            return Err(damaged("its checksums and windows do not go with its zones"));
        }
        for &[x, y, width, height] in &self.windows {
            x.checked_add(width).and(y.checked_add(height)).ok_or_else(|| damaged("a window lies on no grid"))?;
            origin.add(Window { x, y, width, height }).map_err(|_| damaged("its windows overlap"))?;
        }
        Ok(origin)
    }

    fn read(self) -> Result<ZonalPartial> {
        let origin = self.origin()?;
        let layer = |LayerRecord { dtype, parts, has_sum }| {
            if parts == 0 {
                return Err(damaged("a pixel has no parts"));
            }
            Ok(LayerKind { dtype: dtype.parse()?, parts: Parts::new([parts, 1]), has_sum })
        };
        let question = Question {
            statistics: self.statistics.iter().map(|name| name.parse()).collect::<Result<_>>()?,
            ddof: self.ddof,
            pixels: self.pixels.parse()?,
            layers: self.layers.into_iter().map(layer).collect::<Result<_>>()?,
            zones: match (self.features, self.labels) {
                (Some(count), None) => ZoneKind::Features(count),
                (None, Some(dtype)) => ZoneKind::Labels(dtype.parse()?),
                _ => return Err(damaged("its zones are either features or labels")),
            },
        };
        let mut partial = ZonalPartial::new(question, origin, self.warnings);
        for ZoneRecord { zone, extents, layers } in self.zones {
            let (zone, question) = (parse_hex(&zone)?, &partial.question);
            let exists = !matches!(question.zones, ZoneKind::Features(count) if zone >= count as u64);
            let follows = partial.zones.last_key_value().is_none_or(|(&last, _)| last < zone);
            if !exists || !follows || layers.len() != question.layers.len() {
                return Err(damaged("its zones are not in order, or not those that it names"));
            }
            if let ZoneKind::Labels(dtype) = question.zones {
                value_in(zone, dtype)?;
            }
            if extents.is_some() != partial.origin.grid.is_some() || extents.is_some_and(|[seen, all]| seen > all) {
                return Err(damaged("placed zones, and only they, have extents, of which at most all is seen"));
            }
            let is_final = question.needs_percentiles() && extents.is_some_and(|[seen, all]| seen == all);
            if layers.iter().any(|total| total.percentiles.is_some() != is_final) {
                return Err(damaged(
                    "a zone has percentiles if they were asked for and all of it is seen, and only then",
                ));
            }
            let layers =
                layers.into_iter().zip(&question.layers).map(|(total, layer)| total.read(question, layer.dtype));
            let part = Part { layers: layers.collect::<Result<_>>()?, extents };
            partial.insert(zone, part);
        }
        Ok(partial)
    }
}

impl<'a> TotalRecord<'a> {
    fn of(total: &'a LayerTotal) -> Self {
        let texts = |values: &Vec<_>| values.iter().map(|&value| format!("{:x}", ordered_key(value))).collect();
        Self {
            summary: total.summary.as_ref().map(Cow::Borrowed),
            weighted: total.weighted.as_ref().map(Cow::Borrowed),
            frequencies: total.frequencies.as_ref().map(Cow::Borrowed),
            percentiles: total.percentiles.as_ref().map(texts),
        }
    }

    fn read(self, question: &Question, dtype: DType) -> Result<LayerTotal> {
        let mut total = LayerTotal {
            summary: self.summary.map(Cow::into_owned),
            weighted: self.weighted.map(Cow::into_owned),
            frequencies: self.frequencies.map(Cow::into_owned),
            percentiles: None,
        };
        let has_frequencies = question.needs_classes() || (question.needs_percentiles() && self.percentiles.is_none());
        let is_complete = |found: &Vec<_>| [0, question.probabilities().len()].contains(&found.len());
        let fits = total.summary.as_ref().map(WeightedSummary::dtype) == question.needs_summary().then_some(dtype)
            && total.weighted.as_ref().map(WeightedSummary::dtype) == question.needs_weights().then_some(dtype)
            && total.frequencies.as_ref().map(Frequencies::dtype) == has_frequencies.then_some(dtype)
            && self.percentiles.as_ref().is_none_or(is_complete);
        if !fits {
            return Err(damaged("a zone lacks what its statistics need, or has it in another type"));
        }
        let values = |texts: Vec<String>| texts.iter().map(|text| value_in(parse_hex(text)?, dtype)).collect();
        total.percentiles = self.percentiles.map::<Result<Vec<_>>, _>(values).transpose()?;
        Ok(total)
    }
}
