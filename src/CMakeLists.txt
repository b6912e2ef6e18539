kernspect_layer(base base LIBRARIES fmt::fmt Threads::Threads)
kernspect_layer(model model USES base LIBRARIES ${IBERTY_LIBRARY})
kernspect_layer(ptx ptx USES model)
kernspect_layer(formats formats USES ptx LIBRARIES PkgConfig::zstd PkgConfig::lz4)
