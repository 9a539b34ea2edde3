//! What each command's help ends with.

pub const MAIN: &str = "\
Examples:
  treefold info dem.tif
  treefold stats dem.tif --percentiles 2,50,98
  treefold zonal dem.tif --zones basins.geojson
  treefold calc -i dem=dem.tif --expr 'slope(dem)' -o slope.tif";

pub const INFO: &str = "\
Examples:
  treefold info dem.tif --preview dem.png
  treefold info fields.geojson";

pub const STATS: &str = "\
Examples:
  treefold stats dem.tif --percentiles 2,50,98
  treefold stats -i red=B04.tif -i nir=B08.tif --expr ndvi

`treefold calc -h` lists the functions of expressions.";

pub const ZONAL: &str = "\
Examples:
  treefold zonal dem.tif --zones basins.geojson --stats mean,median
  treefold zonal -i red=B04.tif -i nir=B08.tif --expr ndvi --zones fields.geojson --format csv

`treefold calc -h` lists the functions of expressions.";

pub const CALC: &str = "\
Functions:
  arithmetic     abs sign floor ceil round trunc sqrt square power mod hypot exp expm1 log log1p log2 log10
  angles         sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh degrees radians
  choice         where minimum maximum clip isin reclass
  logic          logical_and logical_or logical_xor logical_not bit bits
  missing values valid isnan isinf isfinite
  across inputs  mean median min max sum count first
  indices        ndvi gndvi ndre ndwi mndwi ndmi ndsi ndbi nbr nbr2 evi evi2 savi
  terrain        slope aspect hillshade curvature tpi tri roughness sobel
  neighbourhoods focal_mean focal_sum focal_min focal_max focal_std focal_median focal_majority gaussian
  precision      float32 float64
  values         lon lat pixel_area pi e inf nan

Examples:
  treefold calc -i red=B04.tif -i nir=B08.tif --expr ndvi -o ndvi.tif
  treefold calc -i d=dem.tif --expr 'slope(d)' --expr 'focal_mean(d, 5)' --cog -o terrain.tif";

pub const DEVICES: &str = "Example:\n  treefold devices --format json";

pub const SELFTEST: &str = "Example:\n  treefold selftest --device cpu";

pub const TUNE: &str = "Example:\n  treefold tune --budget 30";

pub const COMPLETIONS: &str = "Example:\n  treefold completions bash > treefold.bash";
