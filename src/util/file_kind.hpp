#pragma once

namespace gpuwhy {

enum class FileKind { absent, regular, directory, dangling_link, link_loop, special, forbidden };

}  // namespace gpuwhy
