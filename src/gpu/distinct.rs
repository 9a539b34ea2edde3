//! Telling GPUs from adapters: a GPU has one for each back end and driver that reaches it.

use wgpu::{AdapterInfo, Backend};

use super::DeviceInfo;

fn are_one_gpu(first: &AdapterInfo, second: &AdapterInfo) -> bool {
    if first.backend == second.backend {
        // Only Vulkan has several drivers for one card, and only its address tells two cards of one model apart.
        let address = &first.device_pci_bus_id;
        return first.backend == Backend::Vulkan && !address.is_empty() && *address == second.device_pci_bus_id;
    }
    let (ours, theirs) = (DeviceInfo::of_adapter(first), DeviceInfo::of_adapter(second));
    // Metal and OpenGL do not tell the model.
    let may_be_one_model = first.device == second.device || first.device == 0 || second.device == 0;
    ours.class() == theirs.class() && (may_be_one_model || ours.is_software())
}

/// The position of each GPU's first adapter. Software drivers count only where there is no hardware.
pub(super) fn positions(adapters: &[AdapterInfo]) -> Vec<usize> {
    let is_software = |adapter: &AdapterInfo| DeviceInfo::of_adapter(adapter).is_software();
    let has_hardware = !adapters.iter().all(is_software);
    let mut kept: Vec<usize> = Vec::new();
    for (position, adapter) in adapters.iter().enumerate() {
        let is_known = kept.iter().any(|&earlier| are_one_gpu(&adapters[earlier], adapter));
        if !(is_known || has_hardware && is_software(adapter)) {
            kept.push(position);
        }
    }
    kept
}

/// Workers take the GPUs of the best one's type in turn, so none is left with an integrated GPU beside a card.
pub(super) fn position_for_worker(adapters: &[AdapterInfo], best: &AdapterInfo, worker: usize) -> Option<usize> {
    let mut peers = positions(adapters);
    peers.retain(|&position| adapters[position].device_type == best.device_type);
    worker.checked_rem(peers.len()).map(|turn| peers[turn])
}

#[cfg(test)]
mod tests {
    use wgpu::Backend::{Dx12, Gl, Metal, Vulkan};
    use wgpu::DeviceType::{self, Cpu, DiscreteGpu, IntegratedGpu, Other};

    use super::*;

    fn adapter(backend: Backend, kind: DeviceType, name: &str, model: u32, address: &str) -> AdapterInfo {
        let (name, device_pci_bus_id) = (name.into(), address.into());
        AdapterInfo { name, device: model, device_pci_bus_id, ..AdapterInfo::new(kind, backend) }
    }

    /// Two cards of one model and an integrated GPU, under Windows.
    fn workstation() -> [AdapterInfo; 8] {
        [
            adapter(Vulkan, DiscreteGpu, "NVIDIA RTX", 7, "0000:01:00.0"),
            adapter(Vulkan, DiscreteGpu, "NVIDIA RTX", 7, "0000:02:00.0"),
            adapter(Dx12, DiscreteGpu, "NVIDIA RTX", 7, "0000:01:00.0"),
            adapter(Dx12, DiscreteGpu, "NVIDIA RTX", 7, "0000:01:00.0"),
            adapter(Vulkan, IntegratedGpu, "Intel UHD", 9, ""),
            adapter(Dx12, IntegratedGpu, "Intel UHD", 9, "0000:00:02.0"),
            adapter(Dx12, Cpu, "Microsoft Basic Render Driver", 140, ""),
            adapter(Gl, Other, "NVIDIA RTX/PCIe/SSE2", 0, ""),
        ]
    }

    #[test]
    fn a_gpu_counts_once_however_many_back_ends_and_drivers_list_it() {
        assert_eq!(positions(&workstation()), [0, 1, 4]);
        assert_eq!(positions(&workstation()[2..4]), [0, 1]);
        let radeon = |name| adapter(Vulkan, DiscreteGpu, name, 3, "0000:03:00.0");
        let old = adapter(Gl, IntegratedGpu, "Intel HD 4000", 0, "");
        assert_eq!(positions(&[radeon("AMD Radeon (RADV)"), radeon("AMD Radeon"), old]), [0, 2]);
        let apple = |backend, model| adapter(backend, IntegratedGpu, "Apple M2", model, "");
        assert_eq!(positions(&[apple(Vulkan, 5), apple(Metal, 0)]), [0]);
        assert_eq!(positions(&[adapter(Vulkan, Cpu, "llvmpipe", 0, ""), adapter(Gl, Cpu, "llvmpipe", 0, "")]), [0]);
        assert!(positions(&[]).is_empty());
    }

    #[test]
    fn workers_take_the_cards_in_turn() {
        let adapters = workstation();
        let taken = [0, 1, 2, 3, usize::MAX].map(|worker| position_for_worker(&adapters, &adapters[0], worker));
        assert_eq!(taken, [0, 1, 0, 1, 1].map(Some));
        assert_eq!(position_for_worker(&[], &adapters[0], 1), None);
    }
}
