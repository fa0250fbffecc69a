// One network as people write it in ns-3 (3.44): all defaults, with beacons, IP and its queue disc.
// Stations and their access point send UDP at a constant rate. Prints one line of JSON.
//
//     stock_reference --standard=ax --places_m=5,0,-8,12 --up_mbps=40 [--RngRun=1]

#include "ns3/applications-module.h"
#include "ns3/core-module.h"
#include "ns3/internet-module.h"
#include "ns3/mobility-module.h"
#include "ns3/network-module.h"
#include "ns3/wifi-module.h"

#include <algorithm>
#include <iostream>
#include <sstream>

using namespace ns3;

namespace
{

// Stations associate first. A light load then sets up the Block Ack agreements, whose frames would be
// lost in a full one.
const double kLightFromS = 1, kLightUntilS = 1.9, kLoadFromS = 2;
const double kLightPacketsPerS = 50;

struct Options
{
    std::string standard = "a", placesM;
    uint32_t widthMhz = 0, tos = 0, payloadBytes = 1472;
    bool qos = true, rts = false;
    double upMbps = 0, downMbps = 0, warmupS = 1.5, durationS = 2;
};

NetDeviceContainer
InstallWifi(const Options& o, const NodeContainer& ap, const NodeContainer& stations)
{
    YansWifiPhyHelper phy;
    phy.SetChannel(YansWifiChannelHelper::Default().Create());
    if (o.widthMhz)
    {
        phy.Set("ChannelSettings", StringValue("{0," + std::to_string(o.widthMhz) + ",BAND_5GHZ,0}"));
    }
    WifiHelper wifi;
    wifi.SetStandard("802.11" + o.standard);
    if (o.rts)
    {
        wifi.SetRemoteStationManager("ns3::IdealWifiManager", "RtsCtsThreshold", UintegerValue(0));
    }
    WifiMacHelper mac;
    mac.SetType("ns3::ApWifiMac", "QosSupported", BooleanValue(o.qos));
    NetDeviceContainer devices = wifi.Install(phy, mac, ap);
    // The one change: a station stays associated, however many beacons collide.
    mac.SetType("ns3::StaWifiMac", "QosSupported", BooleanValue(o.qos), "MaxMissedBeacons", UintegerValue(100'000));
    devices.Add(wifi.Install(phy, mac, stations));
    return devices;
}

/// Returns the receiving application.
Ptr<PacketSink>
AddFlow(const Options& o, Ptr<Node> from, Ptr<Node> to, uint16_t port, double loadMbps)
{
    static auto random = CreateObject<UniformRandomVariable>();
    const InetSocketAddress address(to->GetObject<Ipv4>()->GetAddress(1, 0).GetLocal(), port);
    OnOffHelper source("ns3::UdpSocketFactory", address);
    source.SetAttribute("Tos", UintegerValue(o.tos));

    source.SetConstantRate(DataRate(8 * o.payloadBytes * kLightPacketsPerS), o.payloadBytes);
    ApplicationContainer light = source.Install(from);
    light.Start(Seconds(kLightFromS + random->GetValue(0, 0.5)));
    light.Stop(Seconds(kLightUntilS));

    source.SetConstantRate(DataRate(1e6 * loadMbps), o.payloadBytes);
    source.Install(from).Start(Seconds(kLoadFromS + random->GetValue(0, 0.01)));
    return DynamicCast<PacketSink>(PacketSinkHelper("ns3::UdpSocketFactory", address).Install(to).Get(0));
}

double
ReceivedBitsBy(double timeS, const std::vector<Ptr<PacketSink>>& sinks)
{
    Simulator::Stop(Seconds(timeS) - Simulator::Now());
    Simulator::Run();
    double bits = 0;
    for (const auto& sink : sinks)
    {
        bits += 8.0 * sink->GetTotalRx();
    }
    return bits;
}

} // namespace

int
main(int argc, char* argv[])
{
    Options o;
    CommandLine cmd;
    cmd.AddValue("standard", "a, g, n, ac or ax", o.standard);
    cmd.AddValue("places_m", "x and y of each station; the access point is at 0,0", o.placesM);
    cmd.AddValue("width_mhz", "at 5 GHz; 0 = the standard's default channel", o.widthMhz);
    cmd.AddValue("qos", "EDCA", o.qos);
    cmd.AddValue("rts", "RTS/CTS before every frame", o.rts);
    cmd.AddValue("tos", "the IP field that decides the access category", o.tos);
    cmd.AddValue("payload_bytes", "of a datagram", o.payloadBytes);
    cmd.AddValue("up_mbps", "from each station", o.upMbps);
    cmd.AddValue("down_mbps", "to each station", o.downMbps);
    cmd.AddValue("warmup_s", "under the full load, before the measured time", o.warmupS);
    cmd.AddValue("duration_s", "measured time", o.durationS);
    cmd.Parse(argc, argv);

    NodeContainer ap(1), stations;
    MobilityHelper().Install(ap);
    std::replace(o.placesM.begin(), o.placesM.end(), ',', ' ');
    std::istringstream places(o.placesM);
    for (double x, y; places >> x >> y;)
    {
        auto station = CreateObject<Node>();
        MobilityHelper().Install(station);
        station->GetObject<MobilityModel>()->SetPosition(Vector(x, y, 0));
        stations.Add(station);
    }
    const NetDeviceContainer devices = InstallWifi(o, ap, stations);
    InternetStackHelper().Install(NodeContainer(ap, stations));
    Ipv4AddressHelper("10.0.0.0", "255.0.0.0").Assign(devices);
    Simulator::Schedule(Seconds(0.9 * kLightFromS), [] { NeighborCacheHelper().PopulateNeighborCache(); });

    std::vector<Ptr<PacketSink>> sinks;
    for (uint32_t i = 0; i < stations.GetN(); ++i)
    {
        if (o.upMbps)
        {
            sinks.push_back(AddFlow(o, stations.Get(i), ap.Get(0), 1000 + i, o.upMbps));
        }
        if (o.downMbps)
        {
            sinks.push_back(AddFlow(o, ap.Get(0), stations.Get(i), 1000 + i, o.downMbps));
        }
    }
    const double earlyBits = ReceivedBitsBy(kLoadFromS + o.warmupS, sinks);
    const double bits = ReceivedBitsBy(kLoadFromS + o.warmupS + o.durationS, sinks) - earlyBits;
    std::cout << "{\"throughput_mbps\": " << bits / o.durationS / 1e6 << "}\n";
    Simulator::Destroy();
}
