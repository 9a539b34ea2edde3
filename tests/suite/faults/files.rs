//! Folders that cannot be used. Damaged contents are in `runtime` (pipelines), `tune` and `formats`.

use treefold::{Context, Device, Error, Wait};

#[test]
fn a_file_in_place_of_a_folder_fails_only_the_saving() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "the user's").unwrap();
    let ctx = Context::new(Device::Gpu).pipeline_cache(file.path()).tunings_folder(file.path()).wait().unwrap();
    assert_eq!(ctx.array(&[1f32, 2.0]).unwrap().sum().wait(), Ok(3.0));
    match ctx.save_pipeline_cache() {
        Err(Error::Io(message)) => assert!(message.contains(file.path().to_str().unwrap()), "{message}"),
        // Only Vulkan has anything to save.
        other => assert!(other.is_ok() && ctx.device_info().backend() != "vulkan", "{other:?}"),
    }
    drop(ctx);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "the user's");
}
