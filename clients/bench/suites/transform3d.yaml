# The 3D transform. Each tensor of side K is read once and written once.
Tests:
- {group: main, function: transform3d, side: 16, batch_count: 16384}
- {group: main, function: transform3d, side: 20, batch_count: 16384}
- {group: other, function: transform3d, side: 8, batch_count: 32768}
- {group: other, function: transform3d, side: 10, batch_count: 16384}
- {group: other, function: transform3d, side: 12, batch_count: 8192}
- {group: other, function: transform3d, side: 24, batch_count: 2048}
- {group: other, function: transform3d, side: 32, batch_count: 1024}
