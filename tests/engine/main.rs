//! The engine against an f64 reference, on the best adapter. `VK_DRIVER_FILES` chooses among Vulkan drivers.

mod formulas;
mod limits;
mod long_sums;
mod misuse;
mod networks;
mod noise;
mod ops;
mod optimiser;
mod plans;
mod products;
mod reference;
mod replay;
mod support;
