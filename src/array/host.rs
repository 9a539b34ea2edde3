//! Elements in host memory.

use crate::{Context, Error, Result};

/// Bytes that are aligned for their element type.
pub(crate) struct Host(Box<dyn Memory>);

trait Memory: Send + Sync {
    fn bytes(&self) -> &[u8];

    /// `None` for memory that belongs to the caller.
    fn bytes_mut(&mut self) -> Option<&mut [u8]>;
}

struct Owned<T> {
    values: Vec<T>,
    len: usize,
}

impl<T: bytemuck::Pod + Send + Sync> Memory for Owned<T> {
    fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.values)[..self.len]
    }

    fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        Some(&mut bytemuck::cast_slice_mut(&mut self.values)[..self.len])
    }
}

struct Lent<O>(O);

impl<O: AsRef<[u8]> + Send + Sync> Memory for Lent<O> {
    fn bytes(&self) -> &[u8] {
        self.0.as_ref()
    }

    fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        None
    }
}

#[cfg(target_os = "linux")]
impl Memory for memmap2::MmapMut {
    fn bytes(&self) -> &[u8] {
        self
    }

    fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        Some(self)
    }
}

/// Zeroed memory in huge pages, for a large array. Faulting it in 4 KiB at a time takes longer than most kernels do.
#[cfg(target_os = "linux")]
fn huge_pages(len: usize) -> Option<memmap2::MmapMut> {
    const MIN_BYTES: usize = 4 << 20;
    let pages = (len >= MIN_BYTES).then(|| memmap2::MmapMut::map_anon(len))?.ok()?;
    pages.advise(memmap2::Advice::HugePage).is_ok().then_some(pages)
}

fn no_room(bytes: u128) -> Error {
    Error::OutOfMemory(format!("the host has no room for {bytes} bytes"))
}

impl Host {
    pub(crate) fn from_vec<T: bytemuck::Pod + Send + Sync>(values: Vec<T>) -> Host {
        Host(Box::new(Owned { len: size_of_val(&values[..]), values }))
    }

    pub(crate) fn lent(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Host {
        Host(Box::new(Lent(owner)))
    }

    pub(crate) fn zeroed(len: usize) -> Result<Host> {
        #[cfg(target_os = "linux")]
        if let Some(pages) = huge_pages(len) {
            return Ok(Host(Box::new(pages)));
        }
        Ok(Host(Box::new(Owned { values: Host::zeroed_vec::<u64>(len.div_ceil(8))?, len })))
    }

    /// `len` bytes, zero until `fill` has written them.
    pub(crate) fn filled(len: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Host> {
        let mut host = Host::zeroed(len)?;
        fill(host.bytes_mut().unwrap_or_default()).map(|()| host)
    }

    /// `len` bytes that a kernel is to write, all of them.
    pub(crate) fn for_output(context: &Context, len: usize) -> Result<Host> {
        let mut host = Host::zeroed(len)?;
        if context.poisons() {
            host.bytes_mut().unwrap_or_default().fill(0xff);
        }
        Ok(host)
    }

    /// Whether `len` bytes could be had now. It touches none of them.
    pub(crate) fn check_room(len: usize) -> Result<()> {
        let mut room = Vec::<u8>::new();
        let outcome = room.try_reserve_exact(len);
        // An allocation that nothing uses may be optimised away.
        std::hint::black_box(room);
        outcome.map_err(|_| no_room(len as u128))
    }

    pub(crate) fn copy_of(bytes: &[u8]) -> Result<Host> {
        Host::filled(bytes.len(), |out| {
            out.copy_from_slice(bytes);
            Ok(())
        })
    }

    /// A vector whose size comes from the caller, so that a lack of memory is an error and not an abort.
    pub(crate) fn zeroed_vec<T: bytemuck::Pod>(len: usize) -> Result<Vec<T>> {
        bytemuck::try_zeroed_vec(len).map_err(|()| no_room(len as u128 * size_of::<T>() as u128))
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.0.bytes()
    }

    pub(crate) fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        self.0.bytes_mut()
    }
}
