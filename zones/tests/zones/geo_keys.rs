//! The keys of GeoTIFFs. Those listed here are what GDAL 3.10 writes for the systems beside them, without their codes.

use treefold_zones::Crs;
use treefold_zones::GeoKey::{self, Doubles, Short, Text};

use crate::support::*;

/// From `KEY=CODE` and `KEY=NUMBER.,…`, and a citation for the geographic system.
fn keys(list: &str, citation: &str) -> Vec<(u16, GeoKey)> {
    let key = |entry: &str| {
        let (key, value) = entry.split_once('=').unwrap();
        let numbers = || Doubles(value.split(',').map(|number| number.parse().unwrap()).collect());
        (key.parse().unwrap(), value.parse().map_or_else(|_| numbers(), Short))
    };
    list.split_whitespace().map(key).chain([(2049, Text(citation.into()))]).collect()
}

const USER_DEFINED: [(&str, &str); 13] = [
    ("EPSG:32633", "2048=4326 3075=1 3080=15. 3082=500000. 3092=0.9996"),
    ("EPSG:26703", "2048=32767 2050=6267 2054=9102 3074=16003 3076=9001"),
    ("EPSG:27572", "2048=4807 2054=9105 3075=9 3080=0. 3081=52. 3082=600000. 3083=2200000. 3092=0.99987742"),
    (
        "EPSG:2263",
        "2048=4269 3075=8 3076=9003 3078=41.0333333333333 3079=40.6666666666667 3084=-74. 3085=40.1666666666667 \
         3086=984250. 3087=0.",
    ),
    ("EPSG:2314", "2048=4302 3075=18 3076=9005 3080=-61.3333333333333 3081=10.4416666666667 3082=283800. 3083=214500."),
    ("EPSG:2053", "2048=4148 3075=27 3080=29. 3081=0. 3092=1."),
    (
        "EPSG:2056",
        "2048=4150 3075=9815 3082=2600000. 3083=1200000. 3088=7.43958333333333 3089=46.9524055555556 3093=1. 3094=90. \
         3096=90.",
    ),
    ("EPSG:3031", "2048=4326 3075=15 3081=-71. 3092=1. 3095=0."),
    ("EPSG:5041", "2048=4326 3075=15 3081=90. 3082=2000000. 3083=2000000. 3092=0.994 3095=0."),
    ("EPSG:3388", "2048=4284 3075=7 3078=42. 3080=51. 3081=0."),
    ("EPSG:4087", "2048=4326 3075=17 3078=0. 3088=0. 3089=0."),
    ("EPSG:5070", "2048=4269 3075=11 3078=29.5 3079=45.5 3080=-96. 3081=23."),
    ("+proj=sinu +R=6371007.181", "2048=32767 2050=32767 2057=6371007.181 2058=6371007.181 2061=0. 3075=24 3088=0."),
];

#[test]
fn user_defined_keys_are_the_system_that_they_spell_out() {
    for (system, list) in USER_DEFINED {
        let read = Crs::from_geo_keys(keys(&format!("1024=1 3072=32767 {list}"), ""));
        assert!(read.is_same_as(&crs(system)), "{system} is read as {read:?}");
    }
}

#[test]
fn datums_are_read_from_names_meridians_and_shifts() {
    let lands = |list, citation, from, place, expected| {
        let placement = place_mark(from, place, Crs::from_geo_keys(keys(list, citation)), expected).unwrap();
        assert_close(miss(&placement), 0.0, 0.05);
    };
    // From pyproj.
    let shifted = "1024=1 2057=6378388. 2059=297. 2062=-87.,-98.,-121. 3074=16033";
    lands(shifted, "", "EPSG:4326", [14.2, 47.1], [439_364.998, 5_216_781.066]);
    let named = "1024=1 2056=7008 3074=16017";
    lands(
        named,
        "GCS Name = x|Datum = D_North_American_1927|",
        "EPSG:4326",
        [-81.0, 30.0],
        [499_982.879, 3_318_578.967],
    );
    let in_grads = "1024=1 2054=9105 2057=6378249.2 2059=293.466021293627 2061=0.03671310995113854 3075=9 3080=0. \
                    3081=52. 3082=600000. 3083=2200000. 3092=0.99987742";
    lands(in_grads, "Datum = mine|Primem = Paris|", "EPSG:27572", [643_486.0, 2_133_471.0], [643_486.0, 2_133_471.0]);
}

#[test]
fn a_stated_unit_or_esri_string_comes_before_a_code_that_says_otherwise() {
    let in_feet = Crs::from_geo_keys(keys("1024=1 3072=32633 3076=9002", ""));
    assert!(in_feet.is_same_as(&crs("+proj=utm +zone=33 +datum=WGS84 +units=ft")));
    assert_eq!(in_feet.epsg(), None);
    assert_eq!(Crs::from_geo_keys(keys("1024=1 3072=2263 3076=9003", "")).epsg(), Some(2263));

    for (list, citation, system) in [
        ("1024=1 3072=32633 2050=6230", "", "EPSG:23033"),
        ("1024=1 3072=32633 2050=6326", "", "EPSG:32633"),
        ("1024=1 3072=32633 3075=1 3080=21. 3082=500000. 3092=0.9996", "", "EPSG:32634"),
        ("1024=1 3072=26917", "IMAGINE GeoTIFF Support\nUnits = feet", "+proj=utm +zone=17 +datum=NAD83 +units=us-ft"),
        ("1024=2 2054=9102", "", "EPSG:4326"),
        ("1024=2 2057=6371000.", "", "+proj=longlat +R=6371000"),
    ] {
        assert!(Crs::from_geo_keys(keys(list, citation)).is_same_as(&crs(system)), "{list}");
    }

    let wkt = r#"PROJCS["World_Mollweide",GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984",SPHEROID["WGS_1984",6378137.0,
        298.257223563]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]],PROJECTION["Mollweide"],
        PARAMETER["False_Easting",0.0],PARAMETER["False_Northing",0.0],PARAMETER["Central_Meridian",0.0],UNIT["Meter",1.0]]"#;
    let cited = keys("1024=32767 2048=4326", "").into_iter().chain([(3073, Text(format!("ESRI PE String = {wkt}")))]);
    assert!(Crs::from_geo_keys(cited).is_same_as(&crs("ESRI:54009")));
}

#[test]
fn written_keys_are_gdals() {
    let has = |system: &str, list: &str| {
        let written = crs(system).to_geo_keys().unwrap();
        for (key, expected) in keys(list, "").into_iter().filter(|(key, _)| *key != 2049) {
            match (written.iter().find(|(written, _)| *written == key).map(|(_, value)| value), &expected) {
                (Some(Doubles(ours)), Doubles(theirs)) if ours.len() >= theirs.len() => {
                    ours.iter().zip(theirs).for_each(|(ours, theirs)| assert_close(*ours, *theirs, 1e-8));
                }
                (ours, _) => assert_eq!(ours, Some(&expected), "key {key} of {system}"),
            }
        }
    };
    has("EPSG:4326", "1024=2 2048=4326");
    has("EPSG:7844", "1024=2 2048=7844");
    has("EPSG:3035", "1024=1 3072=3035");
    has("ESRI:102003", "1024=1 2048=4269 3072=32767 3075=11 3076=9001 3078=29.5 3079=45.5 3080=-96. 3081=37.5");
    has("+proj=sinu +R=6371007.181", "1024=1 2050=32767 2057=6371007.181 2058=6371007.181 3075=24 3088=0.");
    has("+proj=longlat +ellps=intl +towgs84=1,2,3", "1024=2 2057=6378388. 2059=297. 2062=1.,2.,3.");
    has("+proj=utm +zone=3 +datum=NAD27 +to_meter=0.5", "2050=6267 3076=32767 3077=0.5 3082=1000000.");
    has("EPSG:32633+5773", "1024=1 3072=32633 4096=5773");
    has("ESRI:54009", "1024=32767");
}

#[test]
fn any_system_is_written_without_loss() {
    for system in [
        "ESRI:54052",
        "EPSG:8857",
        "EPSG:7415",
        "IAU_2015:49910",
        "+proj=geos +h=35786023 +sweep=x +datum=WGS84",
        "+proj=ob_tran +o_proj=longlat +o_lat_p=39.25 +lon_0=18 +datum=WGS84",
        "+proj=lcc +lat_1=46.8 +lat_0=46.8 +k_0=0.99987742 +x_0=600000 +ellps=clrk80ign +pm=paris +towgs84=-168,-60,320",
        r#"LOCAL_CS["site",UNIT["metre",1]]"#,
    ] {
        assert!(Crs::from_geo_keys(crs(system).to_geo_keys().unwrap()).is_same_as(&crs(system)), "{system}");
    }
    assert_fails(crs("EPSG:999999").to_geo_keys(), &["not in PROJ's database"]);
}
