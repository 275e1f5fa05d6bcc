//! The engine against an f64 reference, on the best adapter. `VK_DRIVER_FILES` chooses among Vulkan drivers.

mod networks;
mod products;
mod reference;
mod support;
