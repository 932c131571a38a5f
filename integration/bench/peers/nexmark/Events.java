package nexmark;

/** The events of nexmark/events.cc, which explains them. The two must stay alike. */
public final class Events {
  private static final String[] GIVEN_NAMES = {"Ada", "Bruno", "Chloe", "Dmitri", "Eve", "Femi"};
  private static final String[] SURNAMES = {"Garcia", "Huang", "Ito", "Jensen", "Kowalski"};
  private static final String[] CITIES = {"Ashland", "Fairview", "Riverside", "Springfield"};
  private static final String[] STATES = {"AZ", "CA", "ID", "OR", "WA", "WY"};
  private static final long[] MAGNITUDES = {1, 10, 100, 1_000, 10_000, 100_000};
  private static final long FIRST_ID = 1000;
  private static final long ACTIVE_PEOPLE = 1000;
  private static final long ACTIVE_AUCTIONS = 100;

  /** A person, an auction or a bid. */
  public static class Event {
    public long time;
  }

  /** Someone who joins. */
  public static final class Person extends Event {
    public long id;
    public String name;
    public String city;
    public String state;
  }

  /** An auction that opens. */
  public static final class Auction extends Event {
    public long id;
    public long seller;
    public long category;
    public long reserve;
    public long expires;
  }

  /** An offer in an auction. */
  public static final class Bid extends Event {
    public long auction;
    public long bidder;
    public long price;
  }

  private final long seed;
  private long dice;

  Events(long seed) {
    this.seed = seed;
  }

  static long mix(long value) {
    value = (value ^ (value >>> 30)) * 0xbf58476d1ce4e5b9L;
    value = (value ^ (value >>> 27)) * 0x94d049bb133111ebL;
    return value ^ (value >>> 31);
  }

  Event at(long index) {
    long round = index / 50;
    long place = index % 50;
    dice = mix(seed * 0x9e3779b97f4a7c15L + index);
    long time = 1_700_000_000_000L + index / 10;
    Event event =
        place == 0 ? person(round) : place <= 3 ? auction(round, place, time) : bid(round);
    event.time = time;
    return event;
  }

  private Person person(long round) {
    Person person = new Person();
    person.id = FIRST_ID + round;
    person.name = oneOf(GIVEN_NAMES) + " " + oneOf(SURNAMES);
    person.city = oneOf(CITIES);
    person.state = oneOf(STATES);
    return person;
  }

  private Auction auction(long round, long place, long time) {
    Auction auction = new Auction();
    auction.id = FIRST_ID + round * 3 + place - 1;
    auction.seller = id(round, ACTIVE_PEOPLE, 4, 0);
    auction.category = 10 + below(5);
    auction.reserve = price();
    auction.expires = time + 1 + below(334);
    return auction;
  }

  private Bid bid(long round) {
    Bid bid = new Bid();
    bid.auction = id((round + 1) * 3 - 1, ACTIVE_AUCTIONS, 2, 0);
    bid.bidder = id(round, ACTIVE_PEOPLE, 4, 1);
    bid.price = price();
    return bid;
  }

  private long below(long limit) {
    dice = dice * 6364136223846793005L + 1;
    return (dice >>> 32) * limit >>> 32;
  }

  private String oneOf(String[] words) {
    return words[(int) below(words.length)];
  }

  private long price() {
    return (100 + below(900)) * MAGNITUDES[(int) below(MAGNITUDES.length)];
  }

  private long id(long latest, long active, long odds, long hotOffset) {
    long hot = latest / 100 * 100 + hotOffset;
    long oldest = Math.max(0, latest + 1 - active);
    long any = oldest + below(latest + 1 - oldest + 10);
    long isAny = (below(odds) - 1) >>> 63;
    return FIRST_ID + hot + isAny * (any - hot);
  }
}
