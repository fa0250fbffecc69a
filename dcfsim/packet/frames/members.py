"""The nodes of one medium, numbered afresh so that its masks and arrays are no longer than need be."""

import numpy as np

from dcfsim.core import Configs, Floats
from dcfsim.mac.edcaf import Edcaf, Node
from dcfsim.packet.bss import Bss
from dcfsim.packet.frames.masks import first_bits


class Members:
    """The access points come first, in the order of `networks`, and then their stations."""

    def __init__(self, networks: list[Bss], all_nodes: list[Node]) -> None:
        self.networks = networks
        self.indices = [bss.access_point.index for bss in networks]  # by node, its number in the run
        self.network = list(range(len(networks)))  # by node, which is also its access point
        self.by_network: list[int] = []  # the nodes of each
        for number, bss in enumerate(networks):
            stations = first_bits(len(self.indices) + len(bss.stations)) - first_bits(len(self.indices))
            self.by_network.append(stations | (1 << number))
            self.indices += bss.stations.tolist()
            self.network += [number] * len(bss.stations)
        self.node_of = {index: node for node, index in enumerate(self.indices)}
        self.nodes = [all_nodes[index] for index in self.indices]
        self.edcafs = [{edcaf.access.category: edcaf for edcaf in node.edcafs} for node in self.nodes]
        self.everybody = first_bits(len(self.nodes))
        self.access_points = first_bits(len(networks))

    def bit(self, edcaf: Edcaf) -> int:
        return 1 << self.node_of[edcaf.node.index]

    def present(self) -> int:
        stations = (1 << self.node_of[node.index] for bss in self.networks for node in bss.present)
        return sum(stations, self.access_points)

    def carrier_sense_dbm(self, configs: Configs) -> Floats:
        return np.take([configs[bss.number].carrier_sense_dbm for bss in self.networks], self.network)
