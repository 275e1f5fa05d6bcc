//! Train variational autoencoders fast, on any GPU.
