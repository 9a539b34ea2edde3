//! Work under a cap on memory.

use serde_json::{Value, json};

use crate::support::Folder;

const WIDTH: u16 = 256;
const HEIGHT: u16 = 257;
const BITS: u16 = 258;
const COMPRESSION: u16 = 259;
const STRIP_OFFSETS: u16 = 273;
const BANDS: u16 = 277;
const STRIP_LENGTHS: u16 = 279;
const TILE_WIDTH: u16 = 322;
const TILE_HEIGHT: u16 = 323;
const TILE_OFFSETS: u16 = 324;
const TILE_LENGTHS: u16 = 325;
/// Where a file's zeros begin.
const ZEROS: u32 = 1000;

/// A TIFF of one 8-bit pixel, but for `tags`. Each has a number, a count, and its one value or the offset of several.
fn tiff(tags: &[(u16, u32, u32)]) -> Vec<u8> {
    let defaults = [(WIDTH, 1, 1), (HEIGHT, 1, 1), (BITS, 1, 8), (STRIP_OFFSETS, 1, ZEROS), (STRIP_LENGTHS, 1, 9)];
    // Of two entries for one tag, the first counts.
    let entries = [tags, &defaults].concat();
    let mut file = [b"II*\0\x08\0\0\0".as_slice(), &(entries.len() as u16).to_le_bytes()].concat();
    for (tag, count, value) in entries {
        file.extend([u32::from(tag) | 4 << 16, count, value].iter().flat_map(|word| word.to_le_bytes()));
    }
    file.resize(20_000, 0);
    file
}

fn shapefile(rings: u32, points: u32) -> Vec<u8> {
    let mut words = [[0; 4]; 38];
    for (index, value) in [(0, 9994u32), (6, 76), (25, 1), (26, 22)] {
        words[index] = value.to_be_bytes();
    }
    for (index, value) in [(27, 5), (36, rings), (37, points)] {
        words[index] = value.to_le_bytes();
    }
    words.concat()
}

#[test]
fn absurd_files_and_expressions_are_refused_within_1_gib() {
    let folder = Folder::new();
    let refuse = |line: &str, status, cause: &str| {
        folder.shell(&format!("ulimit -v 1048576; treefold {line} --device cpu --threads 2")).failed(status, &[cause]);
    };
    let (most, deflate) = (i32::MAX as u32, (COMPRESSION, 1, 8));
    let cases: [(&[_], _); 8] = [
        (&[(WIDTH, 1, most), (HEIGHT, 1, most)], "claims 2147483647 x 2147483647"),
        (&[(WIDTH, 1, 1 << 20), (HEIGHT, 1, 1 << 20)], "has 9 of its 1099511627776 bytes"),
        (&[(WIDTH, 1, 1 << 20), (HEIGHT, 1, 1 << 20), deflate], "9 bytes, which cannot hold 1099511627776"),
        (&[(TILE_WIDTH, 1, 1 << 16), (TILE_HEIGHT, 1, 1 << 16), deflate], "256 MiB"),
        (&[(BANDS, 1, most)], "2147483647 bands"),
        (&[(STRIP_OFFSETS, u32::MAX, ZEROS)], "claims 4294967295 values"),
        (&[(STRIP_OFFSETS, 1 << 24, ZEROS)], "truncated"),
        (&[(STRIP_LENGTHS, 1, u32::MAX), deflate], "truncated"),
    ];
    for (tags, cause) in cases {
        folder.write("bad.tif", tiff(tags));
        refuse("stats bad.tif", 1, cause);
    }
    // The largest tile that may be, with nothing in it, for each codec.
    for codec in [5, 7, 8, 32773, 34887, 34925, 50000, 50001] {
        let sizes = [WIDTH, HEIGHT, TILE_WIDTH, TILE_HEIGHT].map(|tag| (tag, 1, 1 << 14));
        folder.write("bad.tif", tiff(&[&sizes[..], &[(COMPRESSION, 1, codec), (STRIP_LENGTHS, 1, 15_000)]].concat()));
        refuse("stats bad.tif", 1, "damaged");
    }

    folder.write("a.tif", tiff(&[]));
    for (zones, cause) in [
        (shapefile(u32::MAX, 0), "4294967295 rings"),
        (shapefile(0, u32::MAX), "4294967295 points"),
        (r#"{"geometry":"#.repeat(100_000).into_bytes(), "recursion limit"),
    ] {
        folder.write("zones", zones);
        refuse("zonal a.tif --zones zones", 1, cause);
    }
    refuse(&format!("stats -i a=a.tif --expr '{}a'", "(".repeat(60_000)), 2, "nested more than 100");
    let medians = vec![format!("median({})", "a,".repeat(1000)); 30].join("+");
    refuse(&format!("stats -i a=a.tif --expr '{medians}'"), 2, "more than 200000 operations");
}

/// The count of each zone, from a process that may allocate 128 MiB.
fn counts_in_little_memory(folder: &Folder, raster: &str, zones: &str) -> Vec<f64> {
    let script = format!("ulimit -d 131072; treefold zonal '{raster}' -z '{zones}' -f json --device cpu --threads 2");
    let report = folder.shell(&script).succeeded().json();
    let of_first_band = report["results"].as_array().unwrap().iter().filter(|row| row["band"] == 1);
    of_first_band.map(|row| row["count"].as_f64().unwrap()).collect()
}

#[test]
fn memory_does_not_follow_the_bounding_boxes_of_zones() {
    let folder = Folder::new();
    let (size, tiles) = ([(WIDTH, 1, 36_000), (HEIGHT, 1, 18_000)], 71 * 36);
    let sparse =
        [(TILE_WIDTH, 1, 512), (TILE_HEIGHT, 1, 512), (TILE_OFFSETS, tiles, ZEROS), (TILE_LENGTHS, tiles, ZEROS)];
    folder.write("world.tif", tiff(&[&size[..], &sparse].concat()));
    // Each reaches from one corner of the world to the other.
    let sliver = |width: u32| json!({"type": "Polygon", "coordinates": [[[0, 0], [width, 0], [36_000, 18_000]]]});
    folder.write("zones.json", (1..=8).map(sliver).collect::<Value>().to_string());
    let counts = counts_in_little_memory(&folder, "world.tif", "zones.json");
    let expected = (1..=8).map(|width| f64::from(width) * 9000.0);
    assert!(
        counts.len() == 8 && counts.iter().zip(expected).all(|(got, want)| (got - want).abs() < 1e-6),
        "{counts:?}"
    );
}

#[test]
#[ignore = "it reads the public files in the folder that TREEFOLD_CORPUS names"]
fn the_countries_of_the_corpus_take_little_memory() {
    let (folder, corpus) = (Folder::new(), std::env::var("TREEFOLD_CORPUS").expect("TREEFOLD_CORPUS is not set"));
    let [world, countries] =
        ["raster/riotiler_cog_world.tif", "vector/naturalearth_lowres.shp"].map(|name| format!("{corpus}/{name}"));
    let counts = counts_in_little_memory(&folder, &world, &countries);
    assert!(counts.len() == 177 && counts.iter().any(|&count| count > 0.0), "{counts:?}");
}
