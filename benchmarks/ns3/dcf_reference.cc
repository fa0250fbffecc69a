// Packet-level 802.11a DCF reference runs on ns-3 (written against 3.37).
//
// Node 0 is the sink and nodes 1..N send to it. The MAC is ad hoc and non-QoS, and
// packets go straight to the net device, so the air carries only DATA, ACK, RTS and
// CTS. Every audible link has the same receive power and no propagation delay.
// The last `group2_stations` senders form group 2, which may have its own data rate
// and may be hidden from group 1. Prints a CSV header and one row.

#include "ns3/core-module.h"
#include "ns3/mobility-module.h"
#include "ns3/network-module.h"
#include "ns3/propagation-module.h"
#include "ns3/wifi-module.h"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <fstream>
#include <iostream>
#include <numeric>
#include <sstream>

using namespace ns3;

namespace
{

constexpr double kAudibleLossDb = 66; // about -50 dBm at the receiver: no noise errors
constexpr double kHiddenLossDb = 300;
constexpr uint16_t kEtherType = 0x88b5; // IEEE "local experimental"

struct Options
{
    uint32_t stations = 5;
    uint32_t cwMin = 15;
    uint32_t cwMax = 1023;
    uint32_t dataRate = 54;
    uint32_t controlRate = 24;
    uint32_t payload = 1500;
    bool rts = false;
    uint32_t retryLimit = 7;
    double load = 0;
    uint32_t queue = 100;
    uint32_t group2Stations = 0;
    uint32_t group2Rate = 0;
    double frameErrorRate = 0;
    bool hidden = false;
    double duration = 10;
    double warmup = 0.5;
    uint32_t seed = 1;
    std::string trace;

    bool Saturated() const { return load == 0; }
    bool InGroup2(uint32_t node) const { return node > stations - group2Stations; }
};

Options
ParseOptions(int argc, char** argv)
{
    Options o;
    CommandLine cmd;
    cmd.AddValue("stations", "number of senders", o.stations);
    cmd.AddValue("cw_min", "backoff is uniform on 0..CW inclusive", o.cwMin);
    cmd.AddValue("cw_max", "largest CW", o.cwMax);
    cmd.AddValue("data_rate_mbps", "802.11a rate of DATA frames", o.dataRate);
    cmd.AddValue("control_rate_mbps", "rate of RTS (ns-3 picks ACK and CTS rates)", o.controlRate);
    cmd.AddValue("payload_bytes", "bytes above LLC/SNAP", o.payload);
    cmd.AddValue("rts", "use RTS/CTS", o.rts);
    cmd.AddValue("retry_limit", "MaxSsrc and MaxSlrc: DATA attempts per packet", o.retryLimit);
    cmd.AddValue("load_per_station_mbps", "Poisson payload load; 0 = saturated", o.load);
    cmd.AddValue("queue_packets", "MAC queue size, counting the packet in service", o.queue);
    cmd.AddValue("group2_stations", "how many of the senders are in group 2", o.group2Stations);
    cmd.AddValue("group2_rate_mbps", "data rate of group 2; 0 = same", o.group2Rate);
    cmd.AddValue("frame_error_rate", "chance that the sink loses a DATA frame", o.frameErrorRate);
    cmd.AddValue("hidden", "the two groups cannot hear each other", o.hidden);
    cmd.AddValue("duration_s", "measured time, after the warm-up", o.duration);
    cmd.AddValue("warmup_s", "time discarded at the start", o.warmup);
    cmd.AddValue("seed", "ns-3 run number", o.seed);
    cmd.AddValue("trace", "file for an event trace", o.trace);
    cmd.Parse(argc, argv);
    NS_ABORT_MSG_IF(o.stations == 0 || o.group2Stations >= o.stations, "group 1 is empty");
    NS_ABORT_MSG_IF(o.cwMin > o.cwMax, "cw_min exceeds cw_max");
    NS_ABORT_MSG_IF(o.hidden && o.group2Stations == 0, "hidden needs group2_stations");
    NS_ABORT_MSG_IF(o.Saturated() && o.queue < 2, "saturation needs queue_packets >= 2");
    NS_ABORT_MSG_IF(o.duration <= 0 || o.warmup < 0 || o.load < 0, "bad time or load");
    if (o.group2Rate == 0)
    {
        o.group2Rate = o.dataRate;
    }
    return o;
}

/// Corrupts DATA frames independently at random and leaves control frames alone.
class DataErrorModel : public ErrorModel
{
  public:
    explicit DataErrorModel(double rate) : m_rate(rate) {}

  private:
    bool DoCorrupt(Ptr<Packet> frame) override
    {
        WifiMacHeader header;
        frame->PeekHeader(header);
        return header.IsData() && m_random->GetValue() < m_rate;
    }

    void DoReset() override {}

    double m_rate;
    Ptr<UniformRandomVariable> m_random = CreateObject<UniformRandomVariable>();
};

/// What happened after the warm-up. An attempt is counted when its outcome is known.
struct Counters
{
    uint64_t acked = 0;
    uint64_t failed = 0; // ACK timeouts plus CTS timeouts
    uint64_t retryDrops = 0;
    uint64_t queueDrops = 0;
    uint32_t maxBackoff = 0;
    std::vector<double> delaysMs;
    std::map<Address, uint64_t> deliveredBytes; // at the sink, without duplicates
};

/// The traffic source of one station, and the observer of its MAC.
class Sender
{
  public:
    Sender(const Options& options, Ptr<WifiNetDevice> device, Address sink, Counters& counters)
        : m_options(options), m_device(device), m_sink(sink), m_counters(counters)
    {
        auto mac = device->GetMac();
        auto txop = mac->GetTxop();
        // Only now: WifiHelper::Install resets the window to the standard's 15..1023.
        txop->SetMinCw(options.cwMin);
        txop->SetMaxCw(options.cwMax);
        txop->GetWifiMacQueue()->SetMaxSize(QueueSize(QueueSizeUnit::PACKETS, options.queue));
        txop->GetWifiMacQueue()->SetMaxDelay(Seconds(options.warmup + options.duration + 1));

        auto manager = device->GetRemoteStationManager();
        Connect(mac, "AckedMpdu", &Sender::OnAck);
        Connect(mac, "DroppedMpdu", &Sender::OnDrop);
        Connect(manager, "MacTxDataFailed", &Sender::OnTimeout);
        Connect(manager, "MacTxRtsFailed", &Sender::OnTimeout);
        Connect(txop, "BackoffTrace", &Sender::OnBackoff);

        if (options.Saturated())
        {
            // Two packets, each replaced when it leaves, so the queue is never empty.
            Simulator::Schedule(Seconds(0), &Sender::Enqueue, this);
            Simulator::Schedule(Seconds(0), &Sender::Enqueue, this);
        }
        else
        {
            m_gap->SetAttribute("Mean", DoubleValue(8e-6 * options.payload / options.load));
            Simulator::Schedule(Seconds(m_gap->GetValue()), &Sender::OnArrival, this);
        }
    }

  private:
    template <typename Method>
    void Connect(Ptr<Object> source, const std::string& name, Method method)
    {
        bool found = source->TraceConnectWithoutContext(name, MakeCallback(method, this));
        NS_ABORT_MSG_UNLESS(found, "no trace source " << name);
    }

    void Enqueue()
    {
        // ns-3.37 fires no trace when a full queue refuses a packet, so watch the length.
        auto queue = m_device->GetMac()->GetTxop()->GetWifiMacQueue();
        const uint32_t before = queue->GetNPackets();
        NS_ABORT_MSG_IF(before != m_enqueuedAt.size(), "lost track of the MAC queue");
        m_device->Send(Create<Packet>(m_options.payload), m_sink, kEtherType);
        if (queue->GetNPackets() > before)
        {
            m_enqueuedAt.push_back(Simulator::Now());
        }
        else
        {
            ++m_counters.queueDrops;
        }
    }

    void OnArrival()
    {
        Enqueue();
        Simulator::Schedule(Seconds(m_gap->GetValue()), &Sender::OnArrival, this);
    }

    void FinishPacket()
    {
        m_enqueuedAt.pop_front();
        if (m_options.Saturated())
        {
            Simulator::ScheduleNow(&Sender::Enqueue, this);
        }
    }

    void OnAck(Ptr<const WifiMpdu>)
    {
        ++m_counters.acked;
        if (!m_options.Saturated())
        {
            m_counters.delaysMs.push_back(1e3 * (Simulator::Now() - m_enqueuedAt.front()).GetSeconds());
        }
        FinishPacket();
    }

    void OnDrop(WifiMacDropReason reason, Ptr<const WifiMpdu>)
    {
        NS_ABORT_MSG_IF(reason != WIFI_MAC_DROP_REACHED_RETRY_LIMIT, "unexpected drop reason");
        ++m_counters.retryDrops;
        FinishPacket();
    }

    void OnTimeout(Mac48Address) { ++m_counters.failed; }

    void OnBackoff(uint32_t slots, uint8_t)
    {
        m_counters.maxBackoff = std::max(m_counters.maxBackoff, slots);
    }

    const Options& m_options;
    Ptr<WifiNetDevice> m_device;
    Address m_sink;
    Counters& m_counters;
    std::deque<Time> m_enqueuedAt;
    Ptr<ExponentialRandomVariable> m_gap = CreateObject<ExponentialRandomVariable>();
};

StringValue
OfdmMode(uint32_t mbps)
{
    return StringValue("OfdmRate" + std::to_string(mbps) + "Mbps");
}

/// Builds the nodes and the channel. Element 0 of the result is the sink.
std::vector<Ptr<WifiNetDevice>>
BuildNetwork(const Options& o)
{
    NodeContainer nodes(o.stations + 1);
    MobilityHelper().Install(nodes); // all at the origin, hence no propagation delay

    auto loss = CreateObject<MatrixPropagationLossModel>();
    loss->SetDefaultLoss(kAudibleLossDb);
    for (uint32_t a = 1; o.hidden && !o.InGroup2(a); ++a)
    {
        for (uint32_t b = o.stations; o.InGroup2(b); --b)
        {
            loss->SetLoss(nodes.Get(a)->GetObject<MobilityModel>(),
                          nodes.Get(b)->GetObject<MobilityModel>(),
                          kHiddenLossDb);
        }
    }
    auto channel = CreateObject<YansWifiChannel>();
    channel->SetPropagationLossModel(loss);
    channel->SetPropagationDelayModel(CreateObject<ConstantSpeedPropagationDelayModel>());

    YansWifiPhyHelper phy;
    phy.SetChannel(channel);
    WifiMacHelper mac;
    mac.SetType("ns3::AdhocWifiMac", "QosSupported", BooleanValue(false));
    WifiHelper wifi;
    wifi.SetStandard(WIFI_STANDARD_80211a);

    std::vector<Ptr<WifiNetDevice>> devices;
    for (uint32_t i = 0; i < nodes.GetN(); ++i)
    {
        wifi.SetRemoteStationManager("ns3::ConstantRateWifiManager",
                                     "DataMode", OfdmMode(o.InGroup2(i) ? o.group2Rate : o.dataRate),
                                     "ControlMode", OfdmMode(o.controlRate),
                                     "RtsCtsThreshold", UintegerValue(o.rts ? 0 : 65535),
                                     "MaxSsrc", UintegerValue(o.retryLimit),
                                     "MaxSlrc", UintegerValue(o.retryLimit));
        devices.push_back(DynamicCast<WifiNetDevice>(wifi.Install(phy, mac, nodes.Get(i)).Get(0)));
    }
    if (o.frameErrorRate > 0)
    {
        devices[0]->GetPhy()->SetPostReceptionErrorModel(CreateObject<DataErrorModel>(o.frameErrorRate));
    }
    return devices;
}

/// Writes "time_ns node EVENT details" lines for one device.
void
TraceDevice(Ptr<WifiNetDevice> device, std::ostream& out)
{
    auto line = [&out, id = device->GetNode()->GetId()]() -> std::ostream& {
        return out << Simulator::Now().GetNanoSeconds() << ' ' << id << ' ';
    };
    auto phy = device->GetPhy();
    phy->TraceConnectWithoutContext(
        "PhyTxPsduBegin",
        Callback<void, WifiConstPsduMap, WifiTxVector, double>(
            [line](WifiConstPsduMap psdus, WifiTxVector tx, double) {
                auto psdu = psdus.begin()->second;
                line() << "TX " << psdu->GetHeader(0).GetTypeString() << ' ' << psdu->GetSize()
                       << ' ' << tx.GetMode() << ' '
                       << WifiPhy::CalculateTxDuration(psdus, tx, WIFI_PHY_BAND_5GHZ).GetNanoSeconds()
                       << '\n';
            }));
    phy->TraceConnectWithoutContext(
        "PhyRxDrop",
        Callback<void, Ptr<const Packet>, WifiPhyRxfailureReason>(
            [line](Ptr<const Packet>, WifiPhyRxfailureReason why) { line() << "RXDROP " << why << '\n'; }));
    phy->GetState()->TraceConnectWithoutContext(
        "RxError",
        Callback<void, Ptr<const Packet>, double>([line](Ptr<const Packet>, double) { line() << "RXERROR\n"; }));
    device->GetMac()->TraceConnectWithoutContext(
        "MacTx",
        Callback<void, Ptr<const Packet>>([line](Ptr<const Packet>) { line() << "ENQUEUE\n"; }));
    device->GetMac()->GetTxop()->TraceConnectWithoutContext(
        "BackoffTrace",
        Callback<void, uint32_t, uint8_t>([line](uint32_t slots, uint8_t) { line() << "BACKOFF " << slots << '\n'; }));
}

double
Sum(const std::vector<double>& values)
{
    return std::accumulate(values.begin(), values.end(), 0.0);
}

/// `mbps` holds the throughput of senders 1..N.
void
PrintCsv(const Options& o, Counters& c, const std::vector<double>& mbps)
{
    std::ostringstream names;
    std::ostringstream values;
    values.precision(8);
    auto column = [&](const char* name, auto value) {
        const char* comma = names.tellp() > 0 ? "," : "";
        names << comma << name;
        values << comma;
        if (!std::isnan(static_cast<double>(value))) // undefined results stay empty
        {
            values << value;
        }
    };
    const double total = Sum(mbps);
    const double squares = std::inner_product(mbps.begin(), mbps.end(), mbps.begin(), 0.0);
    const uint64_t attempts = c.acked + c.failed;
    auto& delays = c.delaysMs;
    std::sort(delays.begin(), delays.end());
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);

    column("stations", o.stations);
    column("cw_min", o.cwMin);
    column("cw_max", o.cwMax);
    column("data_rate_mbps", o.dataRate);
    column("control_rate_mbps", o.controlRate);
    column("payload_bytes", o.payload);
    column("rts", o.rts);
    column("retry_limit", o.retryLimit);
    column("load_per_station_mbps", o.load);
    column("queue_packets", o.queue);
    column("group2_stations", o.group2Stations);
    column("group2_rate_mbps", o.group2Rate);
    column("frame_error_rate", o.frameErrorRate);
    column("hidden", o.hidden);
    column("duration_s", o.duration);
    column("warmup_s", o.warmup);
    column("seed", o.seed);
    column("throughput_mbps", total);
    column("attempts", attempts);
    column("failed_attempts", c.failed);
    column("collision_probability", static_cast<double>(c.failed) / attempts);
    column("retry_drops", c.retryDrops);
    column("queue_drops", c.queueDrops);
    column("mean_delay_ms", Sum(delays) / delays.size());
    column("p95_delay_ms", delays.empty() ? NAN : delays[(delays.size() - 1) * 95 / 100]);
    column("jain_fairness", total * total / (mbps.size() * squares));
    column("group1_throughput_mbps", Sum({mbps.begin(), mbps.end() - o.group2Stations}));
    column("group2_throughput_mbps", Sum({mbps.end() - o.group2Stations, mbps.end()}));
    column("max_backoff_slots", c.maxBackoff);
    column("cpu_s", usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
                        1e-6 * (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec));
    column("peak_rss_mib", usage.ru_maxrss / 1024.0);
    std::cout << names.str() << '\n' << values.str() << '\n';
}

} // namespace

int
main(int argc, char** argv)
{
    const Options options = ParseOptions(argc, argv);
    RngSeedManager::SetRun(options.seed);
    const auto devices = BuildNetwork(options);

    Counters counters;
    devices[0]->SetReceiveCallback(NetDevice::ReceiveCallback(
        [&counters](Ptr<NetDevice>, Ptr<const Packet> packet, uint16_t, const Address& from) {
            counters.deliveredBytes[from] += packet->GetSize();
            return true;
        }));
    std::deque<Sender> senders; // a deque keeps the addresses that the callbacks hold
    for (uint32_t i = 1; i <= options.stations; ++i)
    {
        senders.emplace_back(options, devices[i], devices[0]->GetAddress(), counters);
    }
    std::ofstream trace;
    if (!options.trace.empty())
    {
        trace.open(options.trace);
        for (const auto& device : devices)
        {
            TraceDevice(device, trace);
        }
    }

    Simulator::Stop(Seconds(options.warmup));
    Simulator::Run();
    counters = Counters();
    Simulator::Stop(Seconds(options.duration));
    Simulator::Run();

    std::vector<double> mbps;
    for (uint32_t i = 1; i <= options.stations; ++i)
    {
        mbps.push_back(8e-6 * counters.deliveredBytes[devices[i]->GetAddress()] / options.duration);
    }
    PrintCsv(options, counters, mbps);
    Simulator::Destroy();
}
