"""Section 3 of Hamzi and Owhadi, Part I: Parametric Kernel Flows, made again with kflows."""
