"""The nodes of one medium, numbered afresh so that its masks and arrays are no longer than need be."""

from dcfsim.mac.edcaf import Edcaf
from dcfsim.packet.bss import Bss, Run
from dcfsim.packet.frames.masks import first_bits
from dcfsim.phy.channels import WIDTHS_MHZ


class Members:
    """The access points come first, in the order of `networks`, and then their stations."""

    def __init__(self, networks: list[Bss], run: Run) -> None:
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
        self.nodes = [run.nodes[index] for index in self.indices]
        self.edcafs = [{edcaf.access.category: edcaf for edcaf in node.edcafs} for node in self.nodes]
        self.widest_mhz = [WIDTHS_MHZ[-1]] * len(networks)  # by node, whatever its network's width
        self.read_colours = first_bits(len(networks))  # the nodes of 802.11ax, if its networks are
        for bss in networks:
            for group, own in bss.groups.items():
                phy = run.links[group].widest_phy
                if phy.standard.name == "802.11ax":
                    self.read_colours |= first_bits(len(own)) << len(self.widest_mhz)
                self.widest_mhz += [phy.occupied_mhz] * len(own)
        self.everybody = first_bits(len(self.nodes))
        self.access_points = first_bits(len(networks))

    def bit(self, edcaf: Edcaf) -> int:
        return 1 << self.node_of[edcaf.node.index]

    def present(self) -> int:
        stations = (1 << self.node_of[node.index] for bss in self.networks for node in bss.present)
        return sum(stations, self.access_points)
