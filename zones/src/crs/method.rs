//! Projection methods and their parameters, from the names of OGC, EPSG and ESRI to those of PROJ.

use std::collections::BTreeMap;

use super::wkt::simplified;
use crate::error::excerpt;

/// What a parameter's value measures.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Measure {
    Angle,
    Length,
    Ratio,
}

/// PROJ's name, the measure, and the simplified names of the other dialects.
const PARAMETERS: [(&str, Measure, &str); 11] = [
    (
        "lat_0",
        Measure::Angle,
        "latitudeoforigin latitudeofcenter latitudeofnaturalorigin latitudeoffalseorigin latitudeofprojectioncentre",
    ),
    (
        "lon_0",
        Measure::Angle,
        "centralmeridian longitudeofcenter longitudeofnaturalorigin longitudeoffalseorigin longitudeoforigin \
         longitudeofprojectioncentre",
    ),
    ("lat_1", Measure::Angle, "standardparallel1 latitudeof1ststandardparallel latitudeofstandardparallel"),
    ("lat_2", Measure::Angle, "standardparallel2 latitudeof2ndstandardparallel"),
    ("alpha", Measure::Angle, "azimuth azimuthofinitialline azimuthatprojectioncentre colatitudeofconeaxis"),
    ("gamma", Measure::Angle, "rectifiedgridangle anglefromrectifiedtoskewgrid xyplanerotation"),
    (
        "k_0",
        Measure::Ratio,
        "scalefactor scalefactoratnaturalorigin scalefactoroninitialline scalefactoratprojectioncentre \
         scalefactoronpseudostandardparallel",
    ),
    ("x_0", Measure::Length, "falseeasting eastingatfalseorigin eastingatprojectioncentre"),
    ("y_0", Measure::Length, "falsenorthing northingatfalseorigin northingatprojectioncentre"),
    ("h", Measure::Length, "satelliteheight height"),
    // Fixed in PROJ's Krovak.
    ("lat_ps", Measure::Angle, "pseudostandardparallel1 latitudeofpseudostandardparallel"),
];

/// PROJ's name, with any fixed options, and the simplified names of the other dialects.
const METHODS: [(&str, &str); 28] = [
    ("tmerc", "transversemercator gausskruger"),
    ("tmerc +axis=wsu", "transversemercatorsouthorientated"),
    ("lcc", "lambertconformalconic lambertconformalconic1sp lambertconformalconic2sp"),
    ("lcc", "lambertconicconformal1sp lambertconicconformal2sp"),
    ("aea", "albers albersconicequalarea albersequalarea"),
    ("laea", "lambertazimuthalequalarea"),
    ("merc", "mercator mercator1sp mercator2sp mercatorvarianta mercatorvariantb"),
    ("webmerc", "popularvisualisationpseudomercator mercatorauxiliarysphere"),
    ("stere", "stereographic"),
    (POLAR, "polarstereographic polarstereographicvarianta polarstereographicvariantb"),
    (POLAR, "stereographicnorthpole stereographicsouthpole"),
    ("sterea", "obliquestereographic doublestereographic"),
    ("omerc", "hotineobliquemercatorazimuthcenter hotineobliquemercatorvariantb rectifiedskeworthomorphiccenter"),
    ("omerc +no_uoff", "hotineobliquemercator hotineobliquemercatorvarianta hotineobliquemercatorazimuthnaturalorigin"),
    ("omerc +no_uoff", "rectifiedskeworthomorphicnaturalorigin"),
    ("cass", "cassini cassinisoldner"),
    ("cea", "cylindricalequalarea lambertcylindricalequalarea behrmann"),
    ("eqc", "equirectangular equidistantcylindrical platecarree"),
    ("eqdc", "equidistantconic"),
    ("aeqd", "azimuthalequidistant"),
    ("poly", "polyconic americanpolyconic"),
    ("krovak", "krovak krovaknorthorientated"),
    ("sinu", "sinusoidal"),
    ("moll", "mollweide"),
    ("robin", "robinson"),
    ("eqearth", "equalearth"),
    ("geos", "geostationarysatellite geostationarysatellitesweepy"),
    ("geos +sweep=x", "geostationarysatellitesweepx"),
];
const POLAR: &str = "polar";

/// Parameters under PROJ's names, in degrees and metres.
#[derive(Default)]
pub(super) struct Parameters(BTreeMap<&'static str, f64>);

impl Parameters {
    pub fn set(&mut self, name: &'static str, value: f64) {
        self.0.insert(name, value);
    }

    /// Adds a parameter by its name in WKT. `unit` gives the degrees or metres in one unit of a measure.
    pub fn add(&mut self, name: &str, value: f64, unit: impl Fn(Measure) -> f64) -> Result<(), String> {
        let key = simplified(name);
        match PARAMETERS.iter().find(|(.., aliases)| aliases.split_whitespace().any(|alias| alias == key)) {
            Some(&(name, measure, _)) => self.set(name, value * unit(measure)),
            None if key == "auxiliaryspheretype" && value == 0.0 => {}
            // ESRI turns Krovak's axes east and north with these and a rotation.
            None if matches!((key.as_str(), value), ("xscale", -1.0) | ("yscale", 1.0)) => {}
            None => return Err(format!("the projection parameter {:?} is not supported", excerpt(name))),
        }
        Ok(())
    }

    fn get(&self, name: &str) -> Option<f64> {
        self.0.get(name).copied()
    }

    fn rename(&mut self, from: &str, to: &'static str) {
        if let Some(value) = self.0.remove(from) {
            self.set(to, value);
        }
    }

    /// The PROJ string of the method with this name in WKT.
    pub fn into_projection(mut self, method: &str) -> Result<String, String> {
        let key = simplified(method);
        let known = METHODS.iter().find(|(_, aliases)| aliases.split(' ').any(|alias| alias == key));
        let mut name = known.ok_or_else(|| format!("the projection {:?} is not supported", excerpt(method)))?.0;
        let is_right_angle = |angle: f64| (angle.abs() - 90.0).abs() < 1e-9;
        match name {
            "lcc" if self.get("lat_1").is_none() => self.set("lat_1", self.get("lat_0").unwrap_or(0.0)),
            "merc" | "cea" | "eqc" => self.rename("lat_1", "lat_ts"),
            POLAR => {
                let latitude = self.0.remove("lat_1").or(self.get("lat_0")).unwrap_or(90.0);
                self.set("lat_0", 90f64.copysign(latitude));
                self.set("lat_ts", latitude);
                name = "stere";
            }
            "omerc"
                if self.get("alpha").is_some_and(is_right_angle) && self.get("gamma").is_none_or(is_right_angle) =>
            {
                name = "somerc";
            }
            "omerc" | "omerc +no_uoff" => self.rename("lon_0", "lonc"),
            _ => {}
        }
        let parameters: String = self.0.iter().map(|(name, value)| format!(" +{name}={value}")).collect();
        Ok(format!("+proj={name}{parameters}"))
    }
}
