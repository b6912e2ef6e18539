// Device code is parsed with the host's C library headers, which want this file where a word has 32 bits.
